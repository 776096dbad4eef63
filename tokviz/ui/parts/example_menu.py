"""The Examples menu, which can also restore the inputs that an example replaced."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import streamlit as st

from tokviz.ui.shell.state import Field

Inputs = Mapping[Field[Any], object]

_MOST_KEPT = 4


class ExampleMenu(NamedTuple):
    field: Field[str]
    examples: Mapping[str, Inputs]

    def draw(self) -> None:
        offered = dict(self.examples)
        for age, inputs in enumerate(self.field.companion("own").get() or []):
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
        own, last_given = self.field.companion("own"), self.field.companion("given")
        current, earlier = {field: field.get() for field in inputs}, own.get() or []
        is_known = current in [*self.examples.values(), *earlier, last_given.get()]
        if any(current.values()) and not is_known:
            own.set([current, *earlier][:_MOST_KEPT])
        last_given.set(inputs)
        for field, value in inputs.items():
            field.set(value)
