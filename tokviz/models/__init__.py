"""Checking a model's files against each other, and two tokenizers against each other."""
