"""The rules about an example, and about the examples of one row."""
