"""The lessons: scripts whose `# %%` lines divide them into the cells of a notebook."""
