"""Chat templates: what the model sees, what it is trained on, and what is wrong."""
