"""The audit of a dataset."""
