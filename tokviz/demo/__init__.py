"""The built-in tokenizer, which needs no download."""
