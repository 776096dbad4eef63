"""From IDs back to text, and what their labels train."""
