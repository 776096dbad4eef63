"""What trainers do with a row, and the check of a live one."""
