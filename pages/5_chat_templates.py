"""What the model sees of a conversation, what it is trained on, and what is wrong."""

import streamlit as st

from tokviz.ui.parts import alerts, engine_comparison, token_view, widgets
from tokviz.ui.screens.chat_templates import conversation, results, scene, template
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
    chosen = template.chosen(tokenizer)

# The tabs stay in reach when the conversation above it is refused.
chat = None
with right, alerts.errors(stop=False):
    typed = {key: text for key, (_, text) in boxes.items()}
    typed |= {
        field.key: field.get()
        for field in (fields.CHAT_JSON, fields.TEMPLATE_EDITED)
        if field.is_set
    }
    shown = live.scene(
        scene.make,
        [tokenizer],
        typed,
        style=token_view.style(),
        boxes={key: index for key, (index, _) in boxes.items()},
        template=chosen,
        colouring=fields.CHAT_COLOUR_BY.get(),
        add_generation_prompt=prompted,
        continue_final_message=continued,
    )
    chat = shown.result
    results.view(shown, sidebar)

with st.container():
    if chat:
        alerts.findings(chat.findings)
        engine_comparison.draw(chat.tokens)
widgets.tabs(
    fields.CHAT_TAB,
    prompt=lambda: results.prompt(chat) if chat else None,
    messages=lambda: results.tokens_per_message(chat) if chat else None,
    python=lambda: results.python(chat) if chat else None,
    audit=results.way_to_the_audit,
)
