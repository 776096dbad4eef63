"""The two inputs of the Compare page."""

from typing import NamedTuple

from tokviz.ui.examples.texts import PAIRS
from tokviz.ui.parts import widgets
from tokviz.ui.parts.example_menu import ExampleMenu, Inputs
from tokviz.ui.shell import fields
from tokviz.ui.shell.state import Choice, Field


def as_inputs(a: str, b: str) -> Inputs:
    return {fields.SIDE_A: a, fields.SIDE_B: b, fields.FORM_A: "text", fields.FORM_B: "text"}


MENU = ExampleMenu(fields.COMPARE_EXAMPLE, {name: as_inputs(*pair) for name, pair in PAIRS.items()})


class Side(NamedTuple):
    name: str
    content: Field[str]
    form: Choice

    def draw(self) -> None:
        with widgets.heading(self.name):
            if self is A:
                MENU.draw()
            widgets.choice(f"{self.name} is", self.form, hide_label=True)
        widgets.live_area(self.name, self.content, 130)


A = Side("A", fields.SIDE_A, fields.FORM_A)
B = Side("B", fields.SIDE_B, fields.FORM_B)
