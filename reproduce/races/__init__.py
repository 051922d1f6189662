"""Speed and memory. Run these on a machine that is doing nothing else."""
