"""The parts of the Check a model page."""

import streamlit as st

from tokviz import TokvizError, diff_tokenizers, settings
from tokviz.display import summaries
from tokviz.display.payload import Look
from tokviz.display.tables.models import changes_table, declared_table
from tokviz.inputs import text_files
from tokviz.models.check import ModelCheck
from tokviz.models.diff import TokenizerDiff
from tokviz.ui.parts import alerts, grid, token_view, uploads, widgets
from tokviz.ui.server import cache, large_inputs, loading
from tokviz.ui.shell import fields, picker


def checked(selection: loading.Selection) -> ModelCheck:
    try:
        return loading.check(selection)
    except TokvizError:
        if not fields.HAS_CHOSEN.get():
            picker.base_tokenizer()  # where the default does not load, demo stands in
        raise


def report(check: ModelCheck) -> None:
    has_warnings = any(finding.level == "warning" for finding in check.findings)
    with st.container(gap=None):
        alerts.verdict(summaries.check_verdict(check), is_good=not has_warnings)
        alerts.caption(" ".join([summaries.stops(check), *check.notices]))
    alerts.findings(check.findings)
    for each in check.not_checked:
        alerts.caption(f"Not checked: {each}")
    if check.special_tokens:
        grid.table(declared_table(check), "The special tokens in each file", height="content")


def diff(selection: loading.Selection, suggestion: str) -> None:
    st.markdown("**What changed since another tokenizer?**")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Compare with",
            key=fields.CHECK_BASE.for_widget(),
            placeholder=suggestion,
            label_visibility="collapsed",
            persist_state="session",
        )
        with st.popover("Its files, or a text of your own"):
            files = uploads.choose_several(
                "The other tokenizer's files", fields.CHECK_BASE_FILES, settings.TOKENIZER_BYTES
            )
            texts = [widgets.live_area("A text to try", fields.CHECK_TEXT, 80, "A text to try")]
            for file in uploads.choose("A text file to try", fields.CHECK_TEXT_FILE):
                text, notice = text_files.read(
                    file.open(), file.name, settings.TEXT_BYTES, encoding=file.encoding
                )
                texts.append(text)
                alerts.caption(notice or "")
    if not (files or name.strip()):
        return
    base = (
        loading.load(loading.Selection("", files=tuple(files)))
        if files
        else picker.load_named(name)
    )
    own, texts = loading.load(selection), list(filter(None, texts))
    # Two vocabularies are as much work as a large text.
    size = max(sum(map(len, texts)), large_inputs.LARGE)
    _show(cache.remember(size, diff_tokenizers, base, own, texts=texts))


def _show(result: TokenizerDiff) -> None:
    with st.container(gap=None):
        alerts.verdict(summaries.diff_verdict(result), is_good=result.same_ids is True)
        alerts.caption(f"A is {result.a.name}, and B is {result.b.name}.")
    alerts.findings(result.findings)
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
