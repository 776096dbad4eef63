"""Run with `streamlit run Home.py`."""

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from tokviz.ui.server import live_route, start_up
from tokviz.ui.shell import navigation

if get_script_run_ctx(suppress_warning=True):
    # A host runs this file as a plain script. All works, and typing goes through whole reruns.
    navigation.run()
else:
    app = st.App(navigation.run, routes=[live_route.ROUTE], lifespan=start_up.lifespan)
