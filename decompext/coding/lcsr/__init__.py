"""Locality-constrained and spatially regularised coding."""
