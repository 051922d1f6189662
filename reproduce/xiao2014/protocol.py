"""CALC's protocol on each benchmark, and the accuracies that the paper reports."""

from functools import partial

from ..harness.charts import BLACK, BLUE, GREY, ORANGE, PURPLE, RED, SKY
from ..harness.studies import SECOND_PROTOCOL, Protocol, Study

study = partial(Study, "xiao2014", first_seed=SECOND_PROTOCOL)

# The sizes and the test images are the paper's. It takes 10 splits of one codebook, where we take a few for each seed:
# CALC counts its templates from the training images, so every split must code every image again.
_CALTECH = Protocol(sizes=(5, 10, 15, 20, 25, 30), test_per_class=None, trials=3)
PROTOCOLS = {
    "scene15": Protocol(sizes=(100,), test_per_class=None, trials=5),
    "caltech101": _CALTECH,
    "caltech256": _CALTECH,
}

# In percent, by benchmark, method and training images per class. Our copy of the paper lacks its tables, so these
# are only the figures that its prose gives, and LLC's as other papers quote it.
PUBLISHED = {
    ("caltech101", "llc, three sizes of SIFT", 30): 73.44,
    ("caltech101", "calc, k-means reading", 30): 74.9,
    ("caltech101", "calc, Algorithm 2", 30): 75.84,
}

NAMES = {
    "llc": "LLC",
    "lsvq": "Localised soft assignment",
    "calc": "CALC",
    "calc-control": "CALC without context",
}

COLOURS = {"llc": GREY, "llc-ridge": SKY, "calc-control": ORANGE, "calc": BLUE, "w = 1": PURPLE}
COLOURS |= {"calc, k-means reading": BLACK, "calc-control, k-means reading": RED}
