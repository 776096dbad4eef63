"""Making the safe edits to a model's files."""
