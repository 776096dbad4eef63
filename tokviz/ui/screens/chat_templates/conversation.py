"""The conversation, as the user edits it. The JSON is the one record."""

import io
from contextlib import suppress
from itertools import islice

import streamlit as st

from tokviz import TokvizError
from tokviz.inputs.conversations import is_message, parse_conversation, read_conversations
from tokviz.inputs.json_files import parse_json
from tokviz.inputs.uploads import Upload
from tokviz.ui.parts import alerts, widgets
from tokviz.ui.screens.chat_templates import edits, messages, template
from tokviz.ui.shell import fields, picker
from tokviz.ui.shell.navigation import page_file

_HEIGHT = 455


def draw() -> messages.Boxes:
    fields.CHAT_JSON.for_widget()  # so that a link carries an example too
    if fields.CHAT_VIEW.get() != "messages":
        messages.take_unsent(_HEIGHT)
    editable = messages.editable()
    is_redirected = not editable and fields.CHAT_VIEW.get() == "messages"
    if is_redirected:  # for good, or fixing the JSON would take its editor away in mid-typing
        fields.CHAT_VIEW.set("json")
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        view = widgets.choice("Edit", fields.CHAT_VIEW, hide_label=True)
        messages.MENU.draw()
    if view == "template":
        template.editor(_HEIGHT, *settle_the_template())
        return {}
    if view == "messages" and editable:
        return messages.draw(editable, _HEIGHT)
    widgets.live_area("Conversation as JSON", fields.CHAT_JSON, _HEIGHT)
    if is_redirected:
        most = messages.MOST_EDITED
        st.caption(f"Only valid JSON of up to {most} messages can be edited as messages.")
    return {}


def settle_the_template() -> tuple[list[str], str | None]:
    """The names of the tokenizer's templates, and the one in use. The results show any error."""
    has_tools = False
    with suppress(TokvizError):
        has_tools = parse_conversation(fields.CHAT_JSON.get()).tools is not None
    with suppress(TokvizError):
        edits.settle(tokenizer := picker.tokenizer(), has_tools=has_tools)
        return list(tokenizer.chat_templates), edits.chosen_name(tokenizer, has_tools=has_tools)
    return [], None


def lead_a_dataset_to_the_audit() -> None:
    """Ends the page, if the JSON is several conversations."""
    data = fields.CHAT_JSON.get().encode(errors="replace")
    try:
        records = list(islice(read_conversations(io.BytesIO(data), "The JSON")[0], 2))
        rows = [parse_json(record.text, "") for record in records]
    except TokvizError:
        return
    if len(rows) < 2 or not all(
        isinstance(row, dict | list) and row and not is_message(row) for row in rows
    ):
        return
    alerts.note("This is a dataset of several rows, and this page shows one conversation.")
    if st.button("Open it in Audit data", type="primary", icon=":material/arrow_forward:"):
        fields.AUDIT_FILES.set([Upload.of("pasted.jsonl", data)])
        st.switch_page(page_file(fields.AUDIT))
    raise alerts.PageStopped
