"""The results of the Chat templates page."""

import streamlit as st

from tokviz.display import snippets
from tokviz.display.scene import Scene
from tokviz.display.tables.chats import messages_table, owners, training_json
from tokviz.examples.from_messages import FromMessages
from tokviz.ui.parts import alerts, grid, panels, token_view, widgets
from tokviz.ui.screens.chat_templates.scene import shading
from tokviz.ui.shell import fields
from tokviz.ui.shell.navigation import Sidebar, page_file

_MASK_SOURCES = {
    "template": "The loss mask is the template's own.",
    "derived": "The loss mask is derived, as the template has no generation tags.",
    "unavailable": "The loss mask cannot be determined. Add generation tags to the template.",
}


def view(shown: Scene[FromMessages], sidebar: Sidebar) -> None:
    example = shown.result
    with st.container(gap=None):
        with st.container(
            horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute"
        ):
            panels.figures(shown.figures)
            colouring = widgets.choice("Colour by", fields.CHAT_COLOUR_BY, hide_label=True)
        edited = " The template is edited." if fields.TEMPLATE_EDITED.is_set else ""
        st.caption(_mask_source(example) + edited)
    if shading(example, colouring) is None:
        sidebar.offer_colours()
    token_view.draw(shown.views)
    if notice := example.rendering.request.conversation.notice:
        alerts.caption(notice)


def _mask_source(example: FromMessages) -> str:
    is_completion = example.rendering.layout.prompt is not None
    source = (
        "The loss mask is the completion." if is_completion else _MASK_SOURCES[example.mask_source]
    )
    has_weights = any(message.get("weight") == 0 for message in example.rendering.messages)
    return source + (" Replies with a weight of 0 are left out." if has_weights else "")


def prompt(example: FromMessages) -> None:
    panels.plain_text(example.text, "prompt.txt")
    label = "input_ids" if example.assistant_mask is None else "input_ids and labels"
    widgets.download(label, training_json(example), "sample.json")


def tokens_per_message(example: FromMessages) -> None:
    owner = owners(example.rendering)
    if owner is None:
        alerts.note("This template rewrites its messages too much to tell which text is whose.")
    else:
        grid.table(messages_table(example, owner), "Tokens in each message")


def python(example: FromMessages) -> None:
    if example.tokenizer.origin.engine:
        panels.python_for(example.tokens)
    else:
        panels.python(snippets.rendering(example.rendering))


def way_to_the_audit() -> None:
    st.page_link(page_file(fields.AUDIT), label="Audit data", icon=":material/arrow_forward:")
    st.caption("The audit has a page of its own. It uses the template that is chosen here.")
