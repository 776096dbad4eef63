"""What is wrong between a model's files, and how it differs from its base."""

import streamlit as st

from tokviz.ui.examples.checkpoint import broken_files
from tokviz.ui.parts import alerts, widgets
from tokviz.ui.screens import check_model
from tokviz.ui.server import loading
from tokviz.ui.shell import fields, navigation, picker

navigation.enter()

is_example = widgets.choice("Check", fields.CHECK_SUBJECT, hide_label=True) == "example"
selection = loading.Selection("", files=broken_files()) if is_example else picker.selection()
base, texts = check_model.base_inputs("demo" if is_example else "Its Hub ID or URL")
with st.container(), alerts.errors():
    check_model.draw(check_model.checked(selection, base, texts))
