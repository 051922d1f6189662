"""Our own experiments, which are in neither paper. Each stands beside the CSV of its results."""
