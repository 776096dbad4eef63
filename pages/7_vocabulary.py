"""Every token of the vocabulary."""

import streamlit as st

from tokviz.analysis.vocabulary import search
from tokviz.ui import cache, picker, shell, vocabulary_panels, widgets
from tokviz.wording import plural

shell.enter()

_BY_ID, _LONGEST, _SAMPLE = _ORDERS = ("By ID", "Longest", "Random sample")

left, right = st.columns([5, 2], gap="medium")
with left:
    query = st.text_input(
        "Search",
        key="vocabulary_query",
        placeholder="Text (spaces count), an ID, or IDs such as 10-20",
        live=True,
        label_visibility="collapsed",
        icon=":material/search:",
        persist_state="session",
    )
    tokenizer = picker.tokenizer()
    table = cache.vocabulary(tokenizer)
    with st.container(horizontal=True):
        kinds = widgets.several("Kind", "vocabulary_kinds", list(table["kind"].cat.categories))
        scripts = widgets.several(
            "Script", "vocabulary_scripts", list(table["script"].cat.categories)
        )
        order = widgets.choice("Show", "vocabulary_order", _ORDERS)
    found = search(table, query, kinds, scripts)
    matches = plural(len(found), "token")
    if order == _LONGEST:
        found = found.sort_values("length", ascending=False, kind="stable")
    elif order == _SAMPLE:
        found = vocabulary_panels.random_sample(found)
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.download_table(found, "vocabulary.csv")
        st.caption(matches)
    vocabulary_panels.rows(found)

with right:
    vocabulary_panels.missing_bytes(tokenizer)
    st.markdown("**Tokens by script**")
    vocabulary_panels.scripts_chart(table)
