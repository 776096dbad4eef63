"""The shapes that rows of training data come in."""
