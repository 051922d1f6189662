"""Kernel weights, the classifier, and measures of how well it does."""
