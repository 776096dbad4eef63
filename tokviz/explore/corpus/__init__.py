"""How well tokenizers suit a corpus. A count is worth nothing without its loss beside it."""
