"""What is wrong between a model's files, and how it differs from its base."""

import streamlit as st

from tokviz.ui.parts import alerts
from tokviz.ui.screens import check_model
from tokviz.ui.shell import navigation

navigation.enter()

left, right = st.columns([2, 3], gap="medium")
with left, st.container(gap="xsmall"):
    selection = check_model.model_inputs()
    base, texts = check_model.base_inputs()
with right, alerts.errors():
    result = check_model.checked(selection, base, texts)
    check_model.verdict(result, selection, base)
check_model.checks(result.check.report)
check_model.tables(result.check)
