"""An alias of `python -m reproduce fusion`."""

import sys

from .__main__ import main

if __name__ == "__main__":
    main(["fusion", *sys.argv[1:]])
