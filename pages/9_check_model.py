"""What is wrong between a model's files, or in its server, and how it differs from its base."""

import streamlit as st

from tokviz.ui.parts import alerts
from tokviz.ui.screens import check_model, check_server, fix_model
from tokviz.ui.shell import navigation

navigation.enter()

left, right = st.columns([2, 3], gap="medium")
with left, st.container(gap="xsmall"):
    is_server = check_model.subject() == "server"
    with st.container(gap="xsmall"):
        if is_server:
            check_server.inputs()
        else:
            selection = check_model.model_inputs()
    base, texts = check_model.base_inputs()

if is_server:
    with right, alerts.errors():
        if served := check_server.checked(base, texts):
            check_server.verdict(served)
    if served:
        check_server.prompts(served)
        check_model.checks(served.report)
else:
    with right, alerts.errors():
        result = check_model.checked(selection, base, texts)
        check_model.verdict(result, selection, base)
    fix_model.draw(result.check, selection, base)
    check_model.checks(result.check.report)
    check_model.tables(result.check)
