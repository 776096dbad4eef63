"""Arbitrary input gives a value or a `TokvizError`. The other parsers have such tests nearby."""

import io
import json

from hypothesis import strategies as st

from tests.support import given_any, load, texts
from tokviz import settings
from tokviz.explore.vocabulary import search, vocabulary_table
from tokviz.inputs import text_files
from tokviz.inputs.conversations import parse_conversation
from tokviz.inputs.documents import read_documents
from tokviz.sources.kinds import hub

KEYS = """messages conversations prompt completion system role content from value tools documents
tool_calls chat_template_kwargs text function_call human"""
words = st.sampled_from(KEYS.split())
values = st.recursive(
    st.none() | st.booleans() | st.integers() | words | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
    max_leaves=12,
)
files = st.binary() | st.lists(values).map(lambda rows: "\n".join(map(json.dumps, rows)).encode())


messages = st.fixed_dictionaries(
    {"role": words}, optional={"content": texts}
) | st.fixed_dictionaries({"from": words, "value": texts})
conversations = st.fixed_dictionaries(
    {"messages": st.lists(messages, min_size=1, max_size=3)},
    optional={
        "tools": st.lists(st.dictionaries(words, values, max_size=2), max_size=2),
        "chat_template_kwargs": st.dictionaries(words, values, max_size=2),
        "system": texts,
        "temperature": values,
    },
)


@given_any(conversations | values, lambda value: parse_conversation(json.dumps(value)))
def test_a_conversation_that_is_read_is_written_back_the_same(value, conversation):
    assert parse_conversation(conversation.to_json()) == conversation


def documents_in(file):
    data, suffix, lines = file
    return list(read_documents(io.BytesIO(data), f"a.{suffix}", lines=lines).texts)


@given_any(
    st.tuples(files, st.sampled_from(["txt", "csv", "jsonl", "parquet"]), st.booleans()),
    documents_in,
)
def test_a_corpus(value, documents):
    assert all(isinstance(each, str) and each for each in documents)


@given_any(
    st.tuples(st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"]), st.binary()).map(
        b"".join
    ),
    lambda data: text_files.read(io.BytesIO(data), "a", settings.TEXT_BYTES).text,
)
def test_a_text_file(data, text):
    assert len(text) <= len(data)


url_parts = st.sampled_from(["/", "tree/", "..", "[", "%2e", "a", "a/"])
hub_names = st.tuples(
    st.sampled_from(["", "a/b", "hf.co/a/b/", "https://hf.co/a/b/tree/"]),
    st.lists(url_parts, max_size=4).map("".join) | texts,
).map("".join)


@given_any(hub_names, hub.parse)
def test_a_hub_name(value, origin):
    assert ".." not in f"{origin.name} {origin.revision} {origin.subfolder}"


@given_any(
    texts | st.text("aet ", max_size=2) | st.from_regex(r"\d{1,3} ?(-|\.\.)\d*", fullmatch=True),
    lambda query: search(vocabulary_table(load("demo")), query)["id"].tolist(),
)
def test_a_search(value, ids):
    assert len(set(ids)) == len(ids)
