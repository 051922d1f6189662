"""Channels, presets, the estimators and their evaluation."""
