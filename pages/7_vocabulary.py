"""Every token of the vocabulary."""

import streamlit as st

from tokviz.explore.vocabulary import search, search_hint
from tokviz.ui.parts import alerts, scores, widgets
from tokviz.ui.screens import vocabulary
from tokviz.ui.server import cache, loading
from tokviz.ui.shell import fields, navigation, picker
from tokviz.wording import plural

navigation.enter()

left, right = st.columns([2, 1], gap="medium")
with left:
    query = widgets.line(
        "Search",
        fields.VOCABULARY_QUERY,
        "Text (spaces count), an ID, or IDs such as 10-20",
        live=True,
        label_visibility="collapsed",
        icon=":material/search:",
    )
    tokenizer = picker.tokenizer()
    table = cache.vocabulary(tokenizer)
    with st.container(horizontal=True):
        kinds = widgets.several("Kind", fields.VOCABULARY_KINDS, list(table["kind"].cat.categories))
        scripts = widgets.several(
            "Script", fields.VOCABULARY_SCRIPTS, list(table["script"].cat.categories)
        )
        order = widgets.choice("Show", fields.VOCABULARY_ORDER)
with right:
    vocabulary.missing_bytes(tokenizer)
    with st.container():
        is_wanted = order == "trained" or loading.has_scores(picker.selection())
        embeddings = scores.read_or_offer(picker.selection()) if is_wanted else None
    table = vocabulary.with_scores(table, embeddings)
with left:
    found = search(table, query, kinds, scripts)
    matches = plural(len(found), "token")
    if order == "longest":
        found = found.sort_values("length", ascending=False, kind="stable")
    elif order == "sample":
        found = vocabulary.random_sample(found)
    elif order == "trained" and embeddings:
        found = found.sort_values("score", kind="stable")
    elif order == "trained":
        st.caption("The tokens are shown by ID until there are scores.")
with st.container():
    if embeddings and order == "trained":
        vocabulary.about_scores(table, embeddings)

with st.container(horizontal=True, vertical_alignment="center"):
    st.markdown(matches)
    vocabulary.downloads(found)
if found.empty:
    alerts.note(f"No token matches. {search_hint(table, query, bool(kinds or scripts))}")
else:
    vocabulary.rows(found)
st.markdown("**Tokens by script**")
vocabulary.scripts_chart(table)
