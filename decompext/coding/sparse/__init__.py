"""Sparse codes on a learned dictionary: the lasso and Laplacian sparse coding, OMP and K-SVD."""
