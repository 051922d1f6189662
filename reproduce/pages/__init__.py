"""Everything that writes into docs/ and the README."""
