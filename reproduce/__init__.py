"""Experiments: searches for settings, accuracy runs and speed benchmarks."""
