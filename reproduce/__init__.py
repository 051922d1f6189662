"""Regenerates the papers' figures and tables, and judges their claims. `python -m reproduce --help` lists the commands.

- fang2014/ and xiao2014/ are the papers, with a script for each figure and table. harness/papers.py describes them.
- harness/ is what the papers share: it runs, checks, judges and draws their experiments.
- studies/ has our own experiments, and searches/ has our searches for settings.
- races/ times the code, mutation/ tests the tests, and pages/ writes the manual's tables.
"""

from pathlib import Path

ROOT = Path(__file__).parent.parent  # of the checkout
