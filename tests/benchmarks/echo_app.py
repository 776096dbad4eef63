"""The least that a live page can do: show what is typed."""

import streamlit as st

from tokviz.ui import components

components.mount("page_script", key="page_script", height=0)
st.text(st.text_area("Text"))
