"""The choice of which columns hold what, for a dataset whose names are its own."""

from contextlib import suppress
from itertools import islice

import streamlit as st

from tokviz import TokvizError
from tokviz.checks.audit.reading import dataset_in
from tokviz.examples.shapes import shapes
from tokviz.examples.shapes.columns import renamed, usual_columns
from tokviz.inputs.uploads import Upload
from tokviz.ui.parts import widgets
from tokviz.ui.screens.audit_data.inputs import as_file
from tokviz.ui.shell import fields

_BY_NAME = "What their names say"
_ROLES = {
    _BY_NAME: (),
    "A text": ("text",),
    "Messages": ("messages",),
    "A prompt and a completion": ("prompt", "completion"),
    "A prompt, a chosen and a rejected answer": ("prompt", "chosen", "rejected"),
    "Words and their tags": ("tokens", "tags"),
    "Two texts and a label": ("text", "text_pair", "label"),
    "A question and its context": ("question", "context"),
    "An anchor and a positive": ("anchor", "positive"),
    "An anchor, a positive and a negative": ("anchor", "positive", "negative"),
}


def chosen(files: list[Upload]) -> dict[str, str]:
    with st.container():
        if not (first := _first_row(files)):
            return {}
        usual = usual_columns(first, is_for_embedding=False)
        is_unknown = shapes.shape_of(renamed(first, usual)) is None
        with st.expander("Columns", expanded=is_unknown):
            field = fields.AUDIT_ROLES.of(files[0])
            roles = _ROLES[widgets.select("They hold", field, list(_ROLES))]
            names = list(map(str, first))
            return {
                role: widgets.select(role, field.companion(role), names, names[at % len(names)])
                for at, role in enumerate(roles)
            }


def _first_row(files: list[Upload]) -> dict[str, object]:
    with suppress(TokvizError):  # the audit says what is wrong
        rows = dataset_in(list(map(as_file, files[:1]))).rows
        return next((row.cells for row in islice(rows, 9) if isinstance(row.cells, dict)), {})
    return {}
