"""What added tokens do to a text."""
