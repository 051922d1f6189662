"""Mutation testing of the maths."""
