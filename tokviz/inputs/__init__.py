"""From what people paste and upload to values."""
