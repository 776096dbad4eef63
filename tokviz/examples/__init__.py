"""One model of an example, whatever its form, and the rules about it."""
