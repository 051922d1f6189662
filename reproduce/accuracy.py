"""An alias of `python -m reproduce accuracy`, in which one --trials takes several numbers."""

import argparse

from .__main__ import main

if __name__ == "__main__":
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--trials", nargs="+", default=[])
    given, others = parser.parse_known_args()
    main(["accuracy", *others, *(f"--trial={number}" for number in given.trials)])
