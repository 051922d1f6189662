"""Codes for descriptors, and the dictionaries that they are made of."""
