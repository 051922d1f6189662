"""What is kept on disk: models, the cache, and signatures too large for memory."""
