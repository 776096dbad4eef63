"""The Examples menu, which can also restore the inputs that an example or a link replaced."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import streamlit as st

from tokviz.ui.shell import fields, links
from tokviz.ui.shell.state import Field

Inputs = Mapping[Field[Any], object]

_MOST_OFFERED = 4
_MOST_KEPT = 16


def remember(values: dict[str, Any]) -> None:
    """Keep these values of fields, by their keys, for the menu that has one of them."""
    others = [earlier for earlier in fields.EARLIER_INPUTS.get() if earlier != values]
    fields.EARLIER_INPUTS.set([values, *others][:_MOST_KEPT])


class ExampleMenu(NamedTuple):
    field: Field[str]
    examples: Mapping[str, Inputs]

    def _own_inputs(self) -> list[Inputs]:
        keys = {field.key for inputs in self.examples.values() for field in inputs}
        own = [earlier for earlier in fields.EARLIER_INPUTS.get() if keys & earlier.keys()]
        return [
            {links.FIELDS[key]: value for key, value in earlier.items()}
            for earlier in own[:_MOST_OFFERED]
        ]

    def draw(self) -> None:
        offered = dict(self.examples)
        for age, inputs in enumerate(self._own_inputs()):
            label = f"Your own input, {age} before that" if age else "Back to your own input"
            offered[label] = inputs
        st.menu_button(
            "Examples",
            list(offered),
            key=self.field.key,
            on_click=lambda: self.replace_inputs(offered[self.field.get()]),
            size="small",
        )

    def replace_inputs(self, inputs: Inputs) -> None:
        """Set these fields. What the user had typed in them is kept, and offered back."""
        last_given = self.field.companion("given")
        current = {field: field.get() for field in inputs}
        is_known = current in [*self.examples.values(), *self._own_inputs(), last_given.get()]
        if any(current.values()) and not is_known:
            remember({field.key: value for field, value in current.items()})
        last_given.set(inputs)
        for field, value in inputs.items():
            field.set(value)
