"""The parts of the Check a model page."""

from dataclasses import replace

import streamlit as st

from tokviz import TokvizError, diff_tokenizers, settings
from tokviz.display.payload import Look
from tokviz.display.tables.models import changes_table, declared_table
from tokviz.inputs import text_files
from tokviz.models.check import ModelCheck
from tokviz.models.diff import TokenizerDiff
from tokviz.ui.parts import alerts, grid, token_view, uploads, widgets
from tokviz.ui.server import cache, large_inputs, loading
from tokviz.ui.shell import fields, picker


def base_inputs(suggestion: str) -> tuple[loading.Selection | None, list[str]]:
    """The base model, and the texts to try on both."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Compare with the base model",
            key=fields.CHECK_BASE.for_widget(),
            placeholder=suggestion,
            persist_state="session",
        )
        with st.popover("Its files, or a text of your own"):
            files = uploads.choose_several(
                "The base model's files", fields.CHECK_BASE_FILES, settings.TOKENIZER_BYTES
            )
            texts = [widgets.live_area("A text to try", fields.CHECK_TEXT, 80, "A text to try")]
            for file in uploads.choose("A text file to try", fields.CHECK_TEXT_FILE):
                text, notice = text_files.read(
                    file.open(), file.name, settings.TEXT_BYTES, encoding=file.encoding
                )
                texts.append(text)
                alerts.caption(notice or "")
    if files:
        return loading.Selection("", files=tuple(files)), list(filter(None, texts))
    return picker.named(name) if name.strip() else None, list(filter(None, texts))


def checked(
    selection: loading.Selection, base: loading.Selection | None, texts: list[str]
) -> ModelCheck:
    """If the base does not load, the model is still checked alone."""
    other = None
    with st.container(), alerts.errors(stop=False):
        other = base and loading.load(base)
    try:
        check = loading.check(selection, base if other else None)
    except TokvizError:
        if not fields.HAS_CHOSEN.get():
            picker.base_tokenizer()  # where the default does not load, demo replaces it
        raise
    if other is None:
        return check
    # Two vocabularies are as much work as a large text.
    size = max(sum(map(len, texts)), large_inputs.LARGE)
    if check.tokenizer_from is None:
        own = loading.load(selection)
    else:
        is_given = check.tokenizer_from == other.origin.source
        own = other if is_given else loading.load(picker.named(check.tokenizer_from))
    return replace(check, diff=cache.remember(size, diff_tokenizers, other, own, texts=texts))


def draw(check: ModelCheck) -> None:
    with st.container(gap=None):
        alerts.verdict(check.report)
        alerts.remarks(check.report)
    alerts.findings(check.findings)
    if check.diff:
        _differences(check.diff)
    if check.special_tokens:
        grid.table(declared_table(check), "The special tokens in each file", height="content")


def _differences(result: TokenizerDiff) -> None:
    if result.comparison:
        style = token_view.style()._replace(white_space=True)
        looks = [Look(f"diff_{name}", style, 170, name) for name in "AB"]
        views = token_view.packed_sides(result.comparison, looks)
        for column, key in zip(st.columns(2, gap="medium"), views, strict=True):
            with column:
                token_view.draw(views, key)
    if any(result.changes):
        grid.table(
            changes_table(result), "The tokens that were added, removed or moved", height=250
        )
