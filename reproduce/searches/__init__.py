"""Searches for settings, which never leave the development sets."""
