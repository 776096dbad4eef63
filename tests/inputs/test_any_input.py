"""Arbitrary input gives a value or a `TokvizError`. The other parsers have such tests nearby."""

import io
import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from tests.support import load, texts
from tokviz import TokvizError, settings
from tokviz.analysis.vocabulary import search, vocabulary_table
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


@given(values)
def test_a_conversation_that_is_read_is_written_back_the_same(value):
    with suppress(TokvizError):
        conversation = parse_conversation(json.dumps(value))
        assert parse_conversation(conversation.to_json()).messages == conversation.messages


@given(files, st.sampled_from(["txt", "csv", "jsonl", "parquet"]), st.booleans())
def test_a_corpus(data, suffix, lines):
    with suppress(TokvizError):
        documents = list(read_documents(io.BytesIO(data), f"a.{suffix}", lines=lines).texts)
        assert all(isinstance(each, str) and each for each in documents)


@given(st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"]), st.binary())
def test_a_text_file(mark, data):
    with suppress(TokvizError):
        text = text_files.read(io.BytesIO(mark + data), "a", settings.TEXT_BYTES).text
        assert len(text) <= len(mark + data)


@given(st.lists(st.sampled_from(["https://", "hf.co", "/", "tree", "..", "[", "%", "a"]) | texts))
def test_a_hub_name(parts):
    with suppress(TokvizError):
        origin = hub.parse("".join(parts))
        assert ".." not in f"{origin.name} {origin.revision}"


@given(texts | st.from_regex(r"\d+ ?(-|\.\.)\d*", fullmatch=True))
def test_a_search(query):
    assert search(vocabulary_table(load("demo")), query)["id"].is_unique
