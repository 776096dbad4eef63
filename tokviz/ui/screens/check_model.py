"""The parts of the Check a model page."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import streamlit as st

from tokviz import Tokenizer, TokvizError, settings
from tokviz.checks.server.connection import is_address
from tokviz.core.view import Picture
from tokviz.display import markdown
from tokviz.display.payload import Look
from tokviz.display.tables.models import changes_table, checklist, declared_table
from tokviz.findings import Outcomes
from tokviz.findings.report import Report
from tokviz.models import probing, rules, template_rules
from tokviz.models.check import ModelCheck
from tokviz.models.diff import TokenizerDiff, since_the_base
from tokviz.sources.gguf.pipeline import LLAMA_CPP
from tokviz.ui.examples.checkpoint import broken_files
from tokviz.ui.parts import alerts, grid, scores, token_view, uploads, widgets
from tokviz.ui.screens.chat_templates import edits
from tokviz.ui.server import cache, large_inputs, loading
from tokviz.ui.server.loading import Selection
from tokviz.ui.shell import fields, picker
from tokviz.weights.untrained import untrained_token
from tokviz.wording import plural, quote

_NAME = fields.TOKENIZER.companion("on_page")
_SEEN_FILES = fields.TOKENIZER_FILES.companion("seen_on_page")


class Result(NamedTuple):
    check: ModelCheck
    gguf_base: Report | None = None
    """A GGUF is made from a model, so if one is given as the base, its faults matter too."""


def subject() -> str:
    _leave_the_example_for_new_files()
    return widgets.choice("Check", fields.CHECK_SUBJECT, hide_label=True)


def model_inputs() -> Selection:
    """They edit the same choice as the sidebar's do."""
    is_example = fields.CHECK_SUBJECT.get() == "example"
    chosen = picker.selection()
    _NAME.set_if_different("" if is_example else chosen.name)
    is_uploaded = bool(chosen.files) and not is_example
    st.text_input(
        "Model",
        _NAME.get(),
        key=_NAME.key,
        placeholder="The uploaded files" if is_uploaded else "A Hub ID or URL",
        autocomplete="off",
        on_change=_on_name,
        disabled=bool(chosen.files),
    )
    uploader = uploads.Uploader(fields.TOKENIZER_FILES, settings.TOKENIZER_BYTES, place="page")
    uploader.draw("Or upload its files, a zip of them, or a GGUF")
    uploader.list_files(uploader.files_elsewhere())
    if is_example:
        return Selection("the broken example", files=broken_files())
    return picker.selection()


def _leave_the_example_for_new_files() -> None:
    digests = {file.digest for file in fields.TOKENIZER_FILES.get()}
    if _SEEN_FILES.is_set and digests - _SEEN_FILES.get():
        fields.CHECK_SUBJECT.set("own")
    _SEEN_FILES.set(digests)


def _on_name() -> None:
    if is_address(_NAME.get()):
        fields.CHECK_SUBJECT.set("server")
        fields.CHECK_SERVER.set(_NAME.get())
        return
    fields.CHECK_SUBJECT.set("own")
    picker.choose(_NAME.get())


def base_inputs() -> tuple[Selection | None, list[str]]:
    """The base model, and the texts to try on both. What the popover holds is named below it."""
    is_uploaded = bool(fields.CHECK_BASE_FILES.get())
    suggestion = "demo" if fields.CHECK_SUBJECT.get() == "example" else "Its Hub ID or URL"
    hint = "The uploaded files" if is_uploaded else suggestion
    name = widgets.line(
        "Compare with the base model", fields.CHECK_BASE, hint, disabled=is_uploaded
    ).strip()
    uploader = uploads.Uploader(fields.CHECK_BASE_FILES, settings.TOKENIZER_BYTES)
    with st.popover("Its files, or a text of your own", size="small"):
        uploader.draw("The base model's files")
        texts = _own_texts()
    files = fields.CHECK_BASE_FILES.get()
    uploader.list_files(files)
    with st.container(gap=None):
        if files and name:
            alerts.caption(f"The base is these files. Remove them to use {quote(name, 200)}.")
        if texts:
            when = "first" if files or name else "once you give a base model"
            st.caption(f"Your own text is tried {when}.")
    if files:
        return Selection("", files=tuple(files)), texts
    return picker.named(name) if name else None, texts


def _own_texts() -> list[str]:
    texts = [widgets.live_area("A text to try", fields.CHECK_TEXT, 80, "A text to try")]
    if read := uploads.choose_text("A text file to try", fields.CHECK_TEXT_FILE):
        text, notice = read
        texts.append(text)
        alerts.caption(notice or "")
    return list(filter(None, texts))


def checked(selection: Selection, base: Selection | None, texts: list[str]) -> Result:
    """If the base does not load, the model is still checked alone."""
    other = None
    with st.container(), alerts.errors(stop=False):
        other = base and _loaded_base(base)
    try:
        check = loading.check(selection, base if other else None)
    except TokvizError:
        if not (fields.HAS_CHOSEN.get() or selection.files):
            picker.base_tokenizer()  # where the default does not load, demo replaces it
        raise
    check = _without_the_edit(check)
    if base is None or other is None:
        return Result(check)
    # Two vocabularies are as much work as a large text.
    size = max(sum(map(len, texts)), large_inputs.LARGE)
    if check.tokenizer_from is None:
        own = loading.load(selection)
    else:
        is_given = check.tokenizer_from == other.origin.source
        own = other if is_given else loading.load(picker.named(check.tokenizer_from))
    check = replace(check, diff=cache.remember(size, since_the_base, other, own, tuple(texts)))
    if other.origin.engine != LLAMA_CPP:
        return Result(check)
    report = loading.check(base).report
    return Result(check, replace(report, subject=f"the base {report.subject} itself"))


def _without_the_edit(check: ModelCheck) -> ModelCheck:
    """The check reads the model's files, so it rules nothing out for a template that was edited."""
    is_edited = False
    with suppress(TokvizError):  # then it has no edit
        is_edited = (
            fields.CHECK_SUBJECT.get() != "example"
            and edits.edit_of(picker.tokenizer()) is not None
        )
    if not is_edited:
        return check
    reason = (
        "Your edited template: this check reads the model's own. Download it on Chat templates, "
        "and check the model with that file."
    )
    on_the_template = [
        *template_rules.RULES,
        *probing.ON_THE_TEMPLATE,
        rules.never_stops,
        untrained_token,
    ]
    skips = Outcomes(skips=[(rule.code, reason) for rule in on_the_template])
    report = replace(check.own_report, outcomes=check.own_report.outcomes + skips)
    return replace(check, own_report=report)


def _loaded_base(base: Selection) -> Tokenizer:
    try:
        return loading.load(base)
    except TokvizError as error:
        message = f"The base did not load, so the model is checked alone. {error}"
        if isinstance(error, alerts.Retryable):
            raise alerts.Retryable(message, error.key) from error
        raise TokvizError(message) from error


def verdict(result: Result, selection: Selection, given_base: Selection | None) -> None:
    report, base = result.check.report, result.gguf_base
    with st.container(gap=None):
        alerts.verdict(report)
        if base:
            alerts.verdict(base)
        alerts.caption(" ".join([*report.details, *report.notices]))
    with st.container():
        if size := result.check.unfetched:
            scores.fetch_button(size, selection, given_base if result.check.diff else None)
    alerts.findings(report)
    with st.container():
        if base:
            st.markdown("**The base is a GGUF, so it was also checked on its own.**")
            alerts.remarks(base)
            alerts.findings(base)


def checks(report: Report) -> None:
    found, passed = checklist(report)
    left, right = st.columns([2, 3], gap="medium")
    with left:
        _list(f":{'red' if report.faults else 'blue'}[:material/flag:] **Found**", found)
        _list(":orange[:material/help:] **Not checked**", report.not_checked)
    with right:
        # A headline names a fault, and alone it would read as if that had been found.
        ruled_out = [f"Ruled out: {headline}" for headline in passed]
        _list(":green[:material/check_circle:] **Passed**", ruled_out)


def _list(title: str, items: list[str]) -> None:
    st.markdown("\n- ".join([title, *map(markdown.sentence, items or ["None"])]))


def tables(check: ModelCheck) -> None:
    if check.diff:
        _differences(check.diff)
    if check.special_tokens:
        grid.table(declared_table(check), "The special tokens in each file", height="content")


def sides(pictures: Sequence[Picture], height: int = 170, *, show_ids: bool = True) -> None:
    style = token_view.style()._replace(white_space=True)
    looks = [Look(f"diff_{key}", style, height, show_ids=show_ids) for key in "AB"]
    views = token_view.packed_sides(pictures, looks)
    for column, key, picture in zip(st.columns(2, gap="medium"), views, pictures, strict=True):
        with column, st.container(gap="xsmall"):
            st.markdown(
                f"**In {markdown.escape(picture.title)}** · {plural(len(picture.tokens), 'token')}"
            )
            token_view.draw(views, key)


def _differences(result: TokenizerDiff) -> None:
    if result.pictures:
        sides(result.pictures)
    if any(result.changes):
        grid.table(
            changes_table(result), "The tokens that were added, removed or moved", height=250
        )
