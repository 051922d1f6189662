"""An alias of `python -m reproduce mutation`."""

import sys

from ..__main__ import main

if __name__ == "__main__":
    main(["mutation", *sys.argv[1:]])
