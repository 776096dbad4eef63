"""GGUF files, tokenized as llama.cpp does it."""
