"""An alias of `python -m reproduce benchmarks`."""

import sys

from ..__main__ import main

if __name__ == "__main__":
    main(["benchmarks", *sys.argv[1:]])
