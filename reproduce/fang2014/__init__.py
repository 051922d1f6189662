"""Fang et al., "Decomposition and Extraction", IEEE TIP 23(8), 2014."""

NAME = "Fang et al."
