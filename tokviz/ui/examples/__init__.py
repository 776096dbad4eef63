"""The inputs that the pages open on, and those in their Examples menus."""
