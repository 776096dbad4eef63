"""The parts of the Audit data page."""
