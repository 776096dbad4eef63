"""What is wrong between a model's files, and what changed since its base."""

import streamlit as st

from tokviz.ui.examples.checkpoint import broken_files
from tokviz.ui.parts import alerts, widgets
from tokviz.ui.screens import check_model
from tokviz.ui.server import loading
from tokviz.ui.shell import fields, navigation, picker

navigation.enter()

is_example = widgets.choice("Check", fields.CHECK_SUBJECT, hide_label=True) == "example"
selection = loading.Selection("", files=broken_files()) if is_example else picker.selection()
with st.container(), alerts.errors(stop=False):
    check_model.report(check_model.checked(selection))
check_model.diff(selection, suggestion="demo" if is_example else "Its base model's Hub ID or URL")
