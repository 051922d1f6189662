"""Images, labelled folders and tables, splits, and the benchmark sets."""
