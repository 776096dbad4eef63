"""The parts of the Detokenize page."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from typing import NamedTuple

import streamlit as st

from tokviz import Tokenizer, TokvizError
from tokviz.checks.batch import BatchCheck, check_rows
from tokviz.core.kinds import IGNORED_ID
from tokviz.display.payload import Look, Style
from tokviz.display.scene import Scene
from tokviz.examples.from_ids import FromIds
from tokviz.examples.labels import Task
from tokviz.inputs.ids import read_ids
from tokviz.inputs.logprobs import is_a_reply
from tokviz.ui.examples.texts import printed_ids
from tokviz.ui.parts import alerts, panels, tags, token_view, widgets
from tokviz.ui.parts.example_menu import ExampleMenu
from tokviz.ui.screens.tokenize.text import current_options, current_text
from tokviz.ui.server import cache
from tokviz.ui.server.live import Typed
from tokviz.ui.shell import fields, picker

# llama-server's answer to “Who wrote The Sea, The Sea?”, from SmolLM2-135M-Instruct. It is wrong.
_REPLY = files("tokviz.ui.examples") / "reply.json"


def id_input() -> str:
    """Until the user changes them, the IDs follow the text of the Tokenize page."""
    choices: dict[str, str] = {}
    with suppress(TokvizError):  # the result shows it
        tokenizer = picker.tokenizer()
        choices = printed_ids(tokenizer)
        offered = str(cache.tokenize(tokenizer, current_text(), **current_options()).ids)
        is_as_offered = fields.IDS_OFFERED.is_set and fields.IDS.get() == fields.IDS_OFFERED.get()
        if (is_as_offered and fields.IDS.get() != offered) or not fields.IDS.is_set:
            fields.IDS.set(offered)
            fields.IDS_OFFERED.set(offered)
        choices = {"The text of the Tokenize page": offered} | choices
    with widgets.heading("IDs, or a server's reply"):
        choices["A reply with probabilities"] = _REPLY.read_text(encoding="utf-8")
        examples = {name: {fields.IDS: ids} for name, ids in choices.items()}
        ExampleMenu(fields.IDS_EXAMPLE, examples).draw()
    hint = "Paste IDs, a tensor, a batch, or a server's reply with log-probabilities"
    return widgets.live_area("IDs", fields.IDS, "stretch", hint)


class Decoded(NamedTuple):
    batch: BatchCheck
    row: FromIds
    """The one that is shown."""
    notice: str | None


def scene(
    tokenizers: Sequence[Tokenizer], typed: Typed, style: Style, row: str, skip: bool
) -> Scene[Decoded]:
    """What follows each keystroke."""
    if is_a_reply(text := typed[fields.IDS.key]):
        raise TokvizError("This is a server's reply.", "Wait for the page's next run.")
    batch, notice = cache.remember(len(text), _checked, tokenizers[0], text, skip)
    shown = next(
        (example for example in batch.rows + batch.other_rows if example.name == row), batch.rows[0]
    )
    sizes = {"IDs": len(shown.ids), "Characters": len(shown.text)}
    if ignored := shown.ids.count(IGNORED_ID):
        sizes["Ignored (-100)"] = ignored
    if shown.sample.label is not None:
        sizes["Class"] = shown.sample.label
    if shown.trained is not None:
        sizes["Trained on"] = int(shown.trained.sum())
    look = Look(
        "decoded", style, 340, fold=True, text_to_copy=shown.text, opens_at=shown.first_trained
    )
    return Scene(
        Decoded(batch, shown, notice),
        token_view.packed(shown.decoded.tokens, look, shown.shading),
        sizes,
    )


def _checked(tokenizer: Tokenizer, text: str, skip: bool) -> tuple[BatchCheck, str | None]:
    rows, notice = read_ids(text)
    return check_rows(tokenizer, rows, skip), notice


def findings(batch: BatchCheck) -> None:
    with st.container(gap=None):
        if batch.has_labels:
            alerts.verdict(batch.report)
            alerts.remarks(batch.report)
    alerts.findings(batch.report)


def draw(shown: Scene[Decoded]) -> None:
    batch, row, notice = shown.result
    with st.container():
        if len(names := [example.name for example in batch.rows + batch.other_rows]) > 1:
            widgets.select("Row", fields.IDS_ROW, names, hide_label=True)
        panels.figures(shown.figures)
    token_view.draw(shown.views)
    tags.draw(row.tokens, row.tags)
    if row.task == Task.SOURCE:
        st.caption("This is an encoder's input. Its labels are a text of their own, under Row.")
    if notice:
        alerts.caption(notice)
