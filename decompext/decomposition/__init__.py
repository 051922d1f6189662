"""Hierarchical TV-L1 decomposition (Fang, Sec. III)."""
