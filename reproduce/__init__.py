"""Regenerates the papers' figures and tables, and judges their claims. `python -m reproduce --help` lists the commands.

Each paper is one folder, such as fang2014/; harness/papers.py says what such a folder holds.
"""

from pathlib import Path

ROOT = Path(__file__).parent.parent  # of the checkout
