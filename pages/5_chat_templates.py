"""What the model sees of a conversation, what it is trained on, and what is wrong."""

import streamlit as st

from tokviz import TokvizError
from tokviz.ui.parts import alerts, engine_comparison, token_view, widgets
from tokviz.ui.screens.chat_templates import changes, conversation, edits, results, scene, template
from tokviz.ui.server import live
from tokviz.ui.shell import fields, navigation, picker

sidebar = navigation.enter()
with sidebar.options:
    prompted = widgets.switch("Add the generation prompt", fields.ADD_GENERATION_PROMPT)
    continued = widgets.switch("Continue the last message", fields.CONTINUE_FINAL_MESSAGE)

left, right = st.columns([2, 3], gap="medium")
with left:
    boxes = conversation.draw()
with right, alerts.errors():
    conversation.lead_a_dataset_to_the_audit()
    tokenizer = picker.tokenizer()
    if not (is_in_sight := fields.CHAT_VIEW.get() == "template"):
        conversation.settle_the_template()
    chosen = template.chosen(tokenizer)

# The tabs stay in reach when the conversation above it is refused.
chat, error_line = None, None
with right:
    try:
        typed = {key: text for key, (_, text) in boxes.items()}
        typed[fields.CHAT_JSON.key] = fields.CHAT_JSON.get()
        if is_in_sight:
            typed[fields.TEMPLATE_EDITED.key] = fields.TEMPLATE_EDITED.get()
        shown = live.scene(
            scene.make,
            [tokenizer],
            typed,
            style=token_view.style(),
            boxes={key: index for key, (index, _) in boxes.items()},
            template=edits.named(tokenizer) if is_in_sight else chosen,
            own=fields.TEMPLATE_OFFERED.get(),
            committed=fields.TEMPLATE_EDITED.get(),
            colouring=fields.CHAT_COLOUR_BY.get(),
            add_generation_prompt=prompted,
            continue_final_message=continued,
        )
        chat = shown.result
        results.view(shown, sidebar)
    except TokvizError as error:
        error_line = results.failure(error)
with left:
    results.marks(chat, error_line)

with st.container():
    if chat:
        alerts.findings(chat.findings)
        results.ways_to_lines(chat.findings)
        engine_comparison.draw(chat.tokens)
        changes.draw(chat)
widgets.tabs(
    fields.CHAT_TAB,
    prompt=lambda: results.prompt(chat) if chat else None,
    messages=lambda: results.tokens_per_message(chat) if chat else None,
    python=lambda: results.python(chat) if chat else None,
    audit=results.way_to_the_audit,
)
