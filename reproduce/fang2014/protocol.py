"""Fang's protocol on each benchmark, and the accuracies that the paper reports."""

from ..harness.charts import BLACK, BLUE, GREY, ORANGE, PURPLE, RED, SKY
from ..harness.studies import Protocol

# The sizes and the test images are those of the paper, which repeats each experiment 3 times.
PROTOCOLS = {
    "scene15": Protocol(sizes=(20, 40, 60, 80, 100), test_per_class=None, trials=5),
    "caltech101": Protocol(sizes=(5, 10, 15, 20, 25, 30), test_per_class=None, trials=3),
    "caltech256": Protocol(sizes=(15, 30), test_per_class=25, trials=3),
    "voc2007": Protocol(sizes=(0,), test_per_class=None, trials=1),  # it comes with its split
    "kth-tips": Protocol(sizes=(10, 20, 40), test_per_class=None, trials=10),  # ours: the paper has no materials
}

# In percent, by benchmark, method and training images per class. Our copy of the paper lacks its tables' bodies,
# so these are only the figures that its prose gives, and ScSPM's as other papers quote them.
PUBLISHED = {
    ("scene15", "Fang's best", 100): 88.07,
    ("scene15", "ScSPM, as others quote it", 100): 80.28,
    ("caltech101", "Fang's best", 30): 78.96,
    ("caltech101", "ScSPM, as others quote it", 30): 73.2,
    ("caltech256", "arch5-learned", 15): 38.74,
    ("caltech256", "arch5-learned", 30): 46.84,
    ("caltech256", "fisher", 15): 36.36,
    ("caltech256", "fisher", 30): 44.14,
    ("caltech256", "fisher-decomposed", 15): 41.11,
    ("caltech256", "fisher-decomposed", 30): 49.19,
    ("voc2007", "fisher", 0): 61.7,
    ("voc2007", "fisher-decomposed", 0): 62.5,
}

NAMES = {
    "arch1": "One SIFT on the image",
    "arch2": "Two SIFTs on the image",
    "arch3": "SIFT and LBP on the image",
    "arch4": "SIFT on the layers",
    "arch5": "SIFT and LBP on the layers",
    "arch1-learned": "Large patches on the image",
    "arch3-learned": "Both patch sizes on the image",
    "arch5-learned": "Both patch sizes on the layers",
    "fisher": "Fisher vectors on the image",
    "fisher-decomposed": "Fisher vectors on the layers",
}

# An architecture keeps its colour when its features are learned.
COLOURS = {
    "arch1": GREY,
    "arch2": ORANGE,
    "arch3": RED,
    "arch4": BLUE,
    "arch5": BLACK,
    "arch1-learned": GREY,
    "arch3-learned": RED,
    "arch5-learned": BLACK,
    "arch4, Gaussian blur": PURPLE,
    "arch4, TV-L1 at its best scales": BLUE,
    "arch4, ROF at its best scales": SKY,
    "arch4, Gaussian blur at its best scales": PURPLE,
    "fisher": ORANGE,
    "fisher-decomposed": BLUE,
    "fisher-decomposed, Gaussian blur": PURPLE,
    "the network on the image": ORANGE,
    "the network on the layers": BLUE,
    "the network on both": BLACK,
}
