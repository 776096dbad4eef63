"""The check of a live trainer."""
