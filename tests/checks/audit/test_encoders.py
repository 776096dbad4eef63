"""Taggers, classifiers, embedding models and vision chats, against transformers' word_ids."""

import json

import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from tokenizers import AddedToken

import tokviz
from tests.support import (
    ALBERT,
    BERT,
    MINILM,
    ROBERTA,
    SMOL,
    codes,
    folder_with,
    hub_file,
    load,
    record_of,
    reference,
    reported_fault,
    run_snippet,
)
from tokviz import TokvizError, audit_dataset, check_batch
from tokviz.display import snippets
from tokviz.examples.setup import Setup

NAMES = ["O", "B-ORG", "I-ORG"]
WORDS, TAGS = ["Quillmoor", "Ferries", "sails", "to", "U.S.", "ports", "."], [1, 2, 0, 0, 1, 0, 0]


@pytest.fixture(scope="module", params=[BERT, ROBERTA, ALBERT])
def tagger(request):
    from transformers import AutoTokenizer

    if request.param == ROBERTA:
        return AutoTokenizer.from_pretrained(ROBERTA, add_prefix_space=True)
    return reference(request.param)


def aligned(tokenizer, later, words=WORDS, tags=TAGS):
    """`later` gives the label of a word's later pieces."""
    encoding = tokenizer(words, is_split_into_words=True)
    owners = encoding.word_ids()
    pairs = zip([None, *owners], owners, strict=False)
    labels = [
        -100 if at is None else later(tags[at]) if at == before else tags[at]
        for before, at in pairs
    ]
    return {"input_ids": encoding["input_ids"], "labels": labels}


def test_tags_in_a_batch(tagger):
    def found(batch):
        return codes(check_batch(tagger, batch, label_names=NAMES))

    first_pieces = aligned(tagger, lambda _: -100)
    assert found(first_pieces) == found(aligned(tagger, lambda tag: tag and 2)) == []
    assert found(aligned(tagger, lambda tag: tag)) == ["tag-repeated"]
    size = len(first_pieces["labels"])
    for labels in (TAGS + [-100] * size, [-100, *TAGS] + [-100] * size, TAGS + [0] * size):
        assert "labels-unaligned" in found(first_pieces | {"labels": labels[:size]})
    by_word = first_pieces | {"labels": (TAGS + [-100] * size)[:size]}
    assert codes(check_batch(tagger, by_word)) == ["labels-unaligned"]
    none = first_pieces | {"labels": [-100] * size}
    assert found(none) == codes(check_batch(tagger, none)) == ["nothing-trained"]


def test_rows_of_words_get_transformers_ids_and_tags(tagger):
    tokenizer, expected = (
        tokviz.load(tagger).with_label_names(NAMES),
        aligned(tagger, lambda _: -100),
    )
    row = record_of(Setup(tokenizer), {"tokens": WORDS, "ner_tags": TAGS})
    result = row.examples[0]
    assert (result.ids, row.outcomes.findings) == (expected["input_ids"], [])
    assert result.tags == [None if each == -100 else NAMES[each] for each in expected["labels"]]
    cut = tagger(WORDS, is_split_into_words=True, truncation=True, max_length=9).word_ids()
    audit = audit_dataset(tagger, [{"words": WORDS, "tags": TAGS}], max_length=9)
    assert f"loses {len(WORDS) - len(set(cut) - {None})} tags" in audit.findings[0].message


def test_each_token_is_shown_with_its_tag():
    check = check_batch(load(BERT), aligned(reference(BERT), lambda _: -100), label_names=NAMES)
    assert "qui/B-ORG ##ll" in repr(check.rows[0])
    assert ">B-ORG</sub>" in check._repr_html_()


def test_the_names_of_tags_come_from_a_parquet_files_features(tmp_path):
    features = {"labels": {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "List"}}
    table = pyarrow.Table.from_pylist([aligned(reference(BERT), lambda tag: tag)])
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(table.replace_schema_metadata(metadata), tmp_path / "d.parquet")
    assert codes(audit_dataset(load(BERT), tmp_path / "d.parquet")) == ["tag-repeated"]


@pytest.mark.parametrize("form", ["input", "healthy_twin"])
def test_the_reported_faults(form):
    def is_found(name, result):
        assert codes(result, "warning") == (
            [reported_fault(name)["finding"]] if form == "input" else []
        )

    given = reported_fault("ner-b-label-repeats")[form]
    later = (lambda tag: tag) if form == "input" else (lambda tag: tag and 2)
    batch = aligned(reference(BERT), later, given["words"], given["tags"])
    is_found("ner-b-label-repeats", check_batch(load(BERT), batch, label_names=given["names"]))
    seeing = tokviz.add_tokens(load(SMOL), [AddedToken("<|image_pad|>", special=True)])
    rows = reported_fault("image-without-placeholder")[form]["rows"]
    is_found("image-without-placeholder", audit_dataset(seeing, rows))
    given = reported_fault("sentence-transformers-limit")[form]
    is_found(
        "sentence-transformers-limit",
        tokviz.tokenize(load(MINILM), given["sentence"] * given["repeat"]),
    )


@pytest.mark.parametrize("name", [MINILM, "sentence-transformers/all-mpnet-base-v2"])
def test_an_embedding_models_limit_and_its_source(name):
    limit = json.loads(hub_file(name, "sentence_bert_config.json"))["max_seq_length"]
    rows = [
        {"anchor": f"q{at}", "positive": "a " * (limit - 2 + at // 3), "negative": "b"}
        for at in range(4)
    ]
    audit = audit_dataset(load(name), rows)
    assert audit.cut_shares == {"anchor": 0, "positive": 0.25, "negative": 0}
    assert f"{limit} (max_seq_length in sentence_bert_config.json)" in audit.findings[0].message
    assert "25.0% of positive" in audit.report.details[1]


@pytest.mark.parametrize("name", [BERT, ROBERTA, ALBERT])
@pytest.mark.parametrize(
    ("row", "shape"),
    [
        ({"premise": "a boat", "hypothesis": "it floats", "label": 1}, "classification"),
        ({"sentence1": "a boat", "sentence2": "it floats", "score": 0.5}, "classification"),
        ({"question": "a boat", "context": "it floats", "answers": {}}, "question-answering"),
        ({"text": "a boat", "label": 1}, "text"),
    ],
)
def test_a_pair_is_one_input(name, row, shape):
    audited = record_of(Setup(load(name)), row)
    expected = reference(name)(*(each for each in row.values() if isinstance(each, str)))[
        "input_ids"
    ]
    assert (audited.shape, audited.examples[0].ids, audited.outcomes.findings) == (
        shape,
        expected,
        [],
    )


def test_an_embedding_model_reads_a_scored_pair_apart():
    audit = audit_dataset(load(MINILM), [{"sentence1": "a", "sentence2": "b", "score": 0.5}])
    assert (audit.shape, audit.totals["tokens"]) == ("embedding", 6)
    assert audit.report.without(["untrained-token"]).not_checked == []


@pytest.mark.parametrize("name", [BERT, ROBERTA, ALBERT])
def test_only_the_second_text_is_truncated(name):
    texts, options = (
        ("where does the long ferry go to", "it goes north"),
        {"truncation": "only_second"},
    )
    size = len(reference(name)(*texts)["input_ids"]) - 1
    result = tokviz.tokenize(load(name), texts[0], pair=texts[1], max_length=size, **options)
    assert result.ids == reference(name)(*texts, max_length=size, **options)["input_ids"]
    assert run_snippet(snippets.tokenizing(result))["ids"] == result.ids
    with pytest.raises(TokvizError, match="The first text fills"):
        tokviz.tokenize(load(name), texts[0], pair=texts[1], max_length=7, **options)


def test_any_columns(run, tmp_path):
    pd.DataFrame({"Prompt": ["a"], "Completion": [" b"]}).to_csv(tmp_path / "d.csv", index=False)
    audit = audit_dataset(load("demo"), tmp_path / "d.csv")
    assert (audit.shape, "“Prompt” as “prompt”" in audit.findings[0].message) == (
        "prompt-completion",
        True,
    )
    rows = [{"body": "a b", "messages": 3}]
    assert audit_dataset(load("demo"), rows, columns={"text": "Body"}).shape == "text"
    file = folder_with(tmp_path, {"d.jsonl": '{"body": "a"}'}) / "d.jsonl"
    assert "--column text=body" in run("audit", file, "-t", "demo")[2]
    assert run("audit", file, "-t", "demo", "--column", "text=body")[0] == 0
    for columns, said in (
        ({"body": "text"}, "Put our name first"),
        ({"text": "b"}, "no column “b”"),
    ):
        with pytest.raises(TokvizError, match=said):
            audit_dataset(load("demo"), file, columns=columns)


def asking(content, **media):
    return {
        "messages": [
            {"role": "user", "content": content},
            {"role": "assistant", "content": "Two."},
        ],
        **media,
    }


PARTS = [{"type": "image", "text": None}, {"type": "text", "text": "How many?"}]


@pytest.mark.parametrize(
    ("row", "level"),
    [
        (asking("<image><image>How many?", images=["a", "b"]), None),
        (asking(PARTS, images=[{"bytes": b"\xff", "path": None}]), None),
        (asking([{"type": "image", "url": "a.png"}, PARTS[1]]), None),
        (asking("<audio>What is it?", audios=["a.wav"]), None),
        (asking("Is <video> an element of HTML?"), None),
        (asking("How many?", images=["a"]), "note"),
        (asking("<image>How many?", images=["a", "b"]), "warning"),
        (asking("<image>How many?", images=None), "warning"),
        (asking(PARTS, images=["a", "b"]), "warning"),
        (asking("What is it?", audio="a.wav"), "warning"),
    ],
)
def test_placeholders_must_match_the_media(row, level):
    audit = audit_dataset(
        tokviz.add_tokens(load("demo"), [AddedToken("<image>", special=True)]), [row]
    )
    assert [(each.code, each.level) for each in audit.findings] == [
        ("media-mismatch", level)
    ] * bool(level)
    assert ("a processor adds" in " ".join(audit.not_checked)) == ("HTML" not in str(row))


@pytest.mark.parametrize(
    "task",
    [
        {"question": "a", "passage": "b"},
        {"premise": "a", "hypothesis": "b", "label": 2},
        {"sentence": "a", "label": 2},
    ],
)
def test_a_task_that_was_written_out_is_read_as_what_is_trained(task):
    assert audit_dataset(load("demo"), [task | {"text": "yes"}]).shape == "text"
    assert (
        audit_dataset(load("demo"), [task | {"prompt": asking("a")["messages"][:1]}]).shape
        == "prompt"
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"Prompt": "hi", "Response": "there"}, "no known shape"),
        ({"premise": "a", "hypothesis": "b", "label": None}, "“label” is null"),
        ({"anchor": "a", "positive": [], "negative": ["c"]}, "“positive” is an empty list"),
        ({"anchor": "a", "positive": "b", "negative": "['c' 'd']"}, "to_csv"),
        ({"tokens": "['a' 'b']", "ner_tags": "[0 1]"}, "to_csv"),
        ({"tokens": ["a"], "ner_tags": None}, "“ner_tags” is null"),
    ],
)
def test_a_field_that_is_lacking_or_misread_is_a_bad_row(row, cause):
    (found,) = audit_dataset(load("demo"), [{"text": "fine"}, row]).findings
    code, number, message = found.code, found.place.row, found.message
    assert (code, number) == ("bad-row", 2)
    assert cause in message


def test_a_placeholder_needs_its_image_and_ids_cannot_hold_one(tmp_path):
    assert not audit_dataset(load("demo"), [asking("<image>What?")]).ok
    assert audit_dataset(load("demo"), [asking("In RSS: <image>a</image>")]).ok
    with pytest.raises(TokvizError, match="cannot hold the images"):
        audit_dataset(
            load("demo"),
            [asking("<image>", images=["a"])],
            keep=tmp_path / "a.jsonl",
            keep_as="ids",
        )
