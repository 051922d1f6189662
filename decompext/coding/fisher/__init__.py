"""Fisher vectors, and the mixture of Gaussians behind them."""
