"""Context-aware and locality-constrained coding. Read algorithm1.py first."""
