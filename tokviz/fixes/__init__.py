"""Applying the edits that findings give, and writing the rows that pass."""
