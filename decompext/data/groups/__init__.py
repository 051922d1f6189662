"""Which images belong together, and so must stay on one side of a split."""
