"""Fitting models to samples: the training loop, the mixture network, and models of a channel."""
