"""The parts that the pages are drawn from."""
