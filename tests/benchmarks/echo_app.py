"""The least that a live page can do: show what is typed."""

import streamlit as st

from tokviz.ui.parts import components

components.mount(components.ASSETS / "page_script", key="page_script", height=0)
st.code(f"[{st.text_area('Text', key='text')}]", language=None)
