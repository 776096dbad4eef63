"""The parts of the Detokenize page."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import streamlit as st

from tokviz import Tokenizer, TokvizError
from tokviz.analysis.ids.decoding import Detokenization, decode_sample
from tokviz.analysis.ids.labels import Use
from tokviz.core.kinds import Kind
from tokviz.display.payload import Look, Style
from tokviz.display.scene import Scene
from tokviz.display.shading import by_use
from tokviz.inputs.batches import Sample, line_up
from tokviz.inputs.ids import parse_ids
from tokviz.ui.examples.texts import printed_ids
from tokviz.ui.parts import panels, token_view, widgets
from tokviz.ui.parts.example_menu import ExampleMenu
from tokviz.ui.screens.tokenize.text import current_options, current_text
from tokviz.ui.server import cache
from tokviz.ui.server.live import Typed
from tokviz.ui.shell import fields, picker


def id_input() -> str:
    """Until the user changes them, the IDs follow the text of the Tokenize page."""
    choices: dict[str, str] = {}
    with suppress(TokvizError):  # the result shows it
        tokenizer = picker.tokenizer()
        choices = printed_ids(tokenizer)
        offered = str(cache.tokenize(tokenizer, current_text(), **current_options()).ids)
        is_as_offered = fields.IDS_OFFERED.is_set and fields.IDS.get() == fields.IDS_OFFERED.get()
        if is_as_offered or not fields.IDS.is_set:
            fields.IDS.set(offered)
            fields.IDS_OFFERED.set(offered)
        choices = {"The text of the Tokenize page": offered} | choices
    with widgets.heading("IDs"):
        if choices:
            examples = {name: {fields.IDS: ids} for name, ids in choices.items()}
            ExampleMenu(fields.IDS_EXAMPLE, examples).draw()
    hint = "Paste IDs, a list, a tensor, a batch or a dict"
    return widgets.live_area("IDs", fields.IDS, "stretch", hint)


class Decoded(NamedTuple):
    rows: list[str]
    """The names of all rows."""
    row: Detokenization


def scene(
    tokenizers: Sequence[Tokenizer], typed: Typed, style: Style, row: str, skip: bool
) -> Scene[Decoded]:
    """What follows each keystroke."""
    text = typed[fields.IDS.key]
    samples = {each.name: each for each in line_up(cache.remember(len(text), parse_ids, text))}
    sample = samples.get(row) or next(iter(samples.values()), Sample("IDs", []))
    result = cache.remember(len(text), decode_sample, tokenizers[0], sample, skip)
    tokens, uses = result.tokens, result.uses
    sizes = {"IDs": len(tokens), "Characters": len(result.text)}
    if ignored := int((tokens.kinds == Kind.IGNORED).sum()):
        sizes["Ignored (-100)"] = ignored
    if uses is not None and sample.labels is not None:
        sizes["Trained on"] = int((uses <= Use.OTHER_LABEL).sum())
    look = Look("decoded", style, 340, fold=True, text_to_copy=result.text)
    views = token_view.packed(tokens, look, None if uses is None else by_use(uses))
    return Scene(Decoded(list(samples), result), views, sizes)


def draw(shown: Scene[Decoded]) -> None:
    with st.container():
        if len(shown.result.rows) > 1:
            widgets.select("Row", fields.IDS_ROW, shown.result.rows, hide_label=True)
        panels.figures(shown.figures)
    token_view.draw(shown.views)
