"""An alias of `python -m reproduce coders`."""

import sys

from .__main__ import main

if __name__ == "__main__":
    main(["coders", *sys.argv[1:]])
