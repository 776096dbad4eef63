"""Two texts, token by token."""
