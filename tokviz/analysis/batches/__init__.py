"""What a collator's batch trains on, and what is wrong with it."""
