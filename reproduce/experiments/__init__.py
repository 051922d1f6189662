"""The machinery that the benchmark experiments share."""
