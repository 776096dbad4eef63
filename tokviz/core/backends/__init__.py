"""One module for each library that can run a tokenizer."""
