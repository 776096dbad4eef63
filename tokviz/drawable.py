"""What makes a result print a summary, and draw itself in a notebook."""

from importlib import import_module


class Drawable:
    """`display` knows the results and not the other way round, so it is found by name."""

    def __repr__(self) -> str:
        return str(import_module("tokviz.display.summaries").summary(self))

    def _repr_html_(self) -> str:
        return str(import_module("tokviz.display.notebook").html(self))
