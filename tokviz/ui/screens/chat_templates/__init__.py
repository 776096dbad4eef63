"""The Chat templates page."""
