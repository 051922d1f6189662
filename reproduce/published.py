"""Published accuracies, in percent, by (benchmark, method, training images a class).

Our copies of both papers lack their tables' bodies, so these are only the figures that their prose gives,
and ScSPM's and LLC's as other papers quote them.
"""

PUBLISHED = {
    ("scene15", "Fang's best", 100): 88.07,
    ("scene15", "ScSPM, as others quote it", 100): 80.28,
    ("caltech101", "Fang's best", 30): 78.96,
    ("caltech101", "ScSPM, as others quote it", 30): 73.2,
    ("caltech101", "llc", 30): 73.44,
    ("caltech101", "calc", 30): 74.9,
    ("caltech101", "calc, Algorithm 2", 30): 75.84,
    ("caltech256", "arch5-learned", 15): 38.74,
    ("caltech256", "arch5-learned", 30): 46.84,
    ("caltech256", "fisher", 15): 36.36,
    ("caltech256", "fisher", 30): 44.14,
    ("caltech256", "fisher-decomposed", 15): 41.11,
    ("caltech256", "fisher-decomposed", 30): 49.19,
    ("voc2007", "fisher", 0): 61.7,
    ("voc2007", "fisher-decomposed", 0): 62.5,
}
