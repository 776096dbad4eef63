"""The Added tokens page."""
