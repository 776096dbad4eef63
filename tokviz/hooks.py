"""What lower packages need of those above them. The package fills these in as it loads."""

from collections.abc import Callable, Collection

draw: Callable[[object, str], str]
"""It takes a `View`, and "as_text" or "as_html"."""

codes: Callable[[], Collection[str]]
"""Those of all rules."""
