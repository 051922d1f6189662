"""Our speed against other libraries, and our time and memory on large jobs. Run nothing else meanwhile."""
