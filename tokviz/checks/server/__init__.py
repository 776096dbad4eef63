"""Asking a running server what it feeds its model."""
