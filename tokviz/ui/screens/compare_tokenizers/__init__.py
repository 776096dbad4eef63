"""The Compare tokenizers page."""
