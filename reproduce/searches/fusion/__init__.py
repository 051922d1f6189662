"""The search that chose the `fusion` preset."""
