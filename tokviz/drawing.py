"""How a result draws itself without importing `display`. The package fills this in as it loads."""

from collections.abc import Callable

draw: Callable[[object, str], str]
"""It takes a `View`, and "as_text" or "as_html"."""
