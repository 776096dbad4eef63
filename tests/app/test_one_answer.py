"""For every rule, the library, the command line and the app give the same findings."""

import json
import re
from dataclasses import asdict

import pytest

import tokviz
from tests.app.reading import said
from tests.examples.test_matrix import FAULTS
from tests.mock_hub import DEMO_FILES
from tests.models.checkpoints import CONFIG, WITH_BOS, demo_model, edited
from tests.sources.gguf.writing import every_pair_merges, write_gguf
from tests.support import (
    BERT,
    GPT2,
    OF_A_TRAINER,
    ROBERTA,
    SMOL,
    T5,
    configured,
    folder_with,
    load,
    reference,
    trl_templates,
)
from tests.weights.saving import END, model, with_twins
from tokviz.core.view import entries
from tokviz.display import markdown
from tokviz.inputs.token_lists import as_record
from tokviz.reader import read_in
from tokviz.rules import CODES
from tokviz.ui.examples.chats import CONVERSATIONS, STARTER
from tokviz.ui.shell import links

STEPS = "Steps:\n\n1. Mix"
PLAIN = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
THINKING = STARTER.replace("assistant\n", "assistant\n<think>\n")
SPLITTING, REMOTE, ADDS_BOS, NO_EOS = "./splitting", "./remote", "./adds-bos", "./no-eos"
UNTRAINED = "./untrained"


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOKVIZ_LOCAL_FILES", "1")
    folder_with(tmp_path / SPLITTING, configured(DEMO_FILES, split_special_tokens=True))
    folder_with(tmp_path / REMOTE, configured(DEMO_FILES, auto_map=["own.Own", None]))
    folder_with(tmp_path / ADDS_BOS, edited(DEMO_FILES, WITH_BOS))
    folder_with(tmp_path / NO_EOS, configured(DEMO_FILES, eos_token=None))
    folder_with(tmp_path / UNTRAINED, model(with_twins(END)))


def turns(*contents):
    roles = ["user", "assistant"] * len(contents)
    return [{"role": role, "content": text} for role, text in zip(roles, contents, strict=False)]


TEXTS = {
    "text-lost": (T5, "a 船"),
    "double-bos": (ROBERTA, "<s>Hi"),
    "double-eos": (T5, "Hi</s>"),
    "special-token-in-text": (GPT2, "a<|endoftext|>b"),
    "over-max-length": (BERT, "a " * 600),
    "engines-disagree": (SMOL, STEPS),
    "text-changed": (BERT, "Hello"),
    "special-token-spelled": (SPLITTING, "a<|im_end|>"),
    "setting-ignored": (REMOTE, "a"),
}
IDS = {
    "unknown-id": (GPT2, "8583 60000"),
    "double-bos": (ROBERTA, "0 0 31414"),
    "double-eos": (T5, "2018 1 1"),
    "not-canonical": (GPT2, "83 83 83 83"),
}
BATCHES = {
    "stop-token-not-trained": (SMOL, '{"input_ids":[19556,905,2],"labels":[19556,905,-100]}'),
    "nothing-trained": (SMOL, "input_ids=[19556, 2] labels=[-100, -100]"),
    "labels-shifted": (SMOL, "input_ids=[19556, 905, 2] labels=[905, 2, -100]"),
    "labels-unaligned": (SMOL, "input_ids=[19556, 905, 2] labels=[905, 2]"),
    "padding-trained": (
        SMOL,
        "input_ids=[19556, 2, 2] labels=[19556, 2, 2] attention_mask=[1, 1, 0]",
    ),
    "inner-bos": (ROBERTA, "0 31414 0 232 2"),
    "right-padded": (SMOL, "input_ids=[19556, 2] attention_mask=[1, 0]"),
}
CHAT = reference(SMOL)(
    "<|im_start|>user\nWhy<|im_end|>\n<|im_start|>assistant\nSo<|im_end|>"
).input_ids
TURNS = {
    "mask-misplaced": (SMOL, f"input_ids={CHAT} labels={CHAT[:-2] + [-100] * 2}"),
    "empty-reply": (SMOL, f"input_ids={[*CHAT[:-2], 2]} labels={[*CHAT[:-2], 2]}"),
    "prompt-trained": (SMOL, f"input_ids={CHAT} labels={CHAT}"),
}
PAIRS = {
    "same-ids-different-text": (T5, "10 km", "10\u00a0km"),
    "invisible-difference": (GPT2, "Answer:", "Answer: "),
    "text-lost": (T5, "a 船", "b c"),
    "engines-disagree": (SMOL, "a", STEPS),
    "setting-ignored": (REMOTE, "a", "b"),
}
ADDED = {
    "already-in-vocabulary": (GPT2, "ion", "a"),
    "cuts-words": (GPT2, "ion", "the nation"),
    "costs-tokens": (GPT2, "ion", "the nation"),
    "missed-match": (GPT2, "zorb", "a Zorb"),
    "decode-changed": (T5, "zorb", "a zorbs"),
}
CHATS = {
    "checks-unfinished": (SMOL, turns("a", "b"), STARTER),
    "message-dropped": (SMOL, turns("a", "b"), "{{ messages[0].content }}"),
    "text-injected": (SMOL, turns("a", "b"), None),
    "tools-ignored": (SMOL, CONVERSATIONS["A tool call"].messages[:1], None),
    "not-prefix-stable": (SMOL, turns("a", "<think>b</think>c", "d"), "qwen3"),
    "boundary-merge": (SMOL, turns("a", "    b"), None),
    "stop-token-not-trained": (SMOL, turns("a", "b"), PLAIN),
    "marker-not-a-token": (GPT2, turns("a"), STARTER),
    "special-token-in-text": (SMOL, turns("a<|im_end|>"), None),
    "double-bos": (ROBERTA, turns("a"), "{{ bos_token }}" + PLAIN),
    "text-lost": (T5, turns("船"), PLAIN),
    "over-max-length": (BERT, turns("a " * 600), PLAIN),
    "engines-disagree": (SMOL, turns("a", STEPS), None),
    "special-token-spelled": (SPLITTING, turns("a"), None),
    "setting-ignored": (REMOTE, turns("a"), None),
    "variable-unused": ("demo", turns("a"), None),
    "prompt-opens-reasoning": ("demo", turns("a"), THINKING),
    "bos-missing": (ADDS_BOS, turns("a"), None),
}
NULL_CALL = {
    "role": "assistant",
    "tool_calls": [{"function": {"name": "f", "arguments": {"a": None}}}],
}
CONTENTS = {
    "escaped-twice": (SMOL, turns('"a"'), "{{ messages[0].content | tojson | tojson }}"),
    "null-in-tools": ("demo", [*turns("a"), NULL_CALL], None),
    "python-repr": ("demo", turns("[{'type': 'text'}]"), None),
    "unknown-role": ("demo", [{"role": "Human", "content": "a"}], None),
    "empty-reply": ("demo", turns("a", ""), None),
    "result-without-call": ("demo", [*turns("a"), {"role": "tool", "content": "b"}], None),
    "foreign-marker": ("demo", turns("[INST]"), None),
    "nothing-trained": (SMOL, turns("a " * 8200, "b"), None),
}
ROWS = {
    "chosen-is-rejected": (GPT2, {"prompt": "a", "chosen": " b", "rejected": " b"}),
    "boundary-merge": (GPT2, {"prompt": "a ", "completion": "b"}),
    "empty-reply": (GPT2, {"text": ""}),
    "foreign-marker": (GPT2, {"text": "[INST]"}),
    "double-bos": (ROBERTA, {"text": "<s>a"}),
    "text-lost": (T5, {"text": "船"}),
    "over-max-length": (GPT2, {"text": " a" * 1100}),
    "nothing-trained": (GPT2, {"prompt": " a" * 1100, "completion": " b"}),
    "stop-token-not-trained": (NO_EOS, {"text": "a"}),
    "setting-ignored": (REMOTE, {"text": "a"}),
    "special-token-in-text": (GPT2, {"prompt": "a", "completion": " b<|endoftext|>c"}),
    "trainer-differs": ("demo", {"prompt": "a", "messages": turns("a", "b")}),
}
NER = "dslim/bert-base-NER"
TAGS = {
    "labels-unaligned": (
        NER,
        "input_ids=[101, 154, 16966, 1110, 1303, 102] labels=[3, 0, 0, -100, -100, -100]",
    ),
    "tag-repeated": (NER, "input_ids=[101, 154, 16966, 102] labels=[-100, 3, 3, -100]"),
}
ENCODERS = {
    "labels-unaligned": (BERT, {"tokens": ["a", "b"], "tags": [0]}),
    "text-lost": (BERT, {"tokens": ["a", "\u200b"], "tags": [0, 0]}),
    "over-max-length": (GPT2, {"anchor": "a", "positive": " a" * 1100}),
    "empty-prompt": (BERT, {"anchor": "a", "positive": " "}),
    "chosen-is-rejected": (BERT, {"anchor": "a", "positive": "B", "negative": "b"}),
    "media-mismatch": ("demo", {"messages": turns("<image>", "b"), "images": []}),
}
ANSWERS = {
    "empty-prompt": (GPT2, {"prompt": "", "completion": "a"}),
    "pair-prompts-differ": ("demo", {"chosen": turns("a", "b"), "rejected": turns("c", "d")}),
    "prompt-repeated": ("demo", {"prompt": turns("a"), "completion": turns("a", "b")}),
    "answer-is-no-reply": ("demo", {"prompt": turns("a"), "completion": turns("b")}),
}
DATASETS = {
    "duplicate-row": ("demo", {"text": "a"}),
    "bad-row": ("demo", {"messages": []}),
    "untrained-token": (UNTRAINED, {"messages": turns("a", "b")}),
    "data-converted": ("demo", {"question": "a", "answer": " b"}),
    "engines-disagree": (SMOL, {"messages": turns("a", STEPS)}),
}

PIPELINE = json.loads(DEMO_FILES["tokenizer.json"])
METASPACE = {"type": "Metaspace", "replacement": "Ġ", "prepend_scheme": "always"}
MODELS = {
    "never-stops": {CONFIG: {"eos_token_id": 500}},
    "special-ids-disagree": {CONFIG: {"pad_token_id": 5000}},
    "id-beyond-embeddings": {CONFIG: {"vocab_size": 1000}},
    "added-id-moves": {"added_tokens.json": {"<gap>": 1270}},
    "pad-is-eos": {"tokenizer_config.json": {"pad_token": "<|im_end|>"}},
    "space-after-special": {"tokenizer.json": {"pre_tokenizer": METASPACE}},
    "setting-ignored": {"tokenizer_config.json": {"auto_map": ["own.Own", None]}},
    "text-lost": {"tokenizer.json": {"model": PIPELINE["model"] | {"vocab": {}, "merges": []}}},
}
WEIGHTS = ["will-not-load", "untrained-token"]
TEMPLATES = {
    "message-dropped": {"chat_template.jinja": STARTER.replace("content", "content | lower")},
    "escaped-twice": {"chat_template.jinja": STARTER.replace("content", "content | e")},
    "bos-missing": WITH_BOS,
    "prompt-opens-reasoning": {"chat_template.jinja": THINKING},
    "templates-differ": {"tokenizer_config.json": {"chat_template": PLAIN}},
    "template-broken": {"chat_template.jinja": "{% if %}"},
    "marker-not-a-token": {"chat_template.jinja": "<|start_header_id|>" + PLAIN},
}
SWAPPED = PIPELINE["model"] | {"vocab": PIPELINE["model"]["vocab"] | {"a": 1500}}
DIFFS = {
    "ids-differ": {"tokenizer.json": {"normalizer": {"type": "Lowercase"}}},
    "tokens-moved": {"tokenizer.json": {"model": SWAPPED}},
    "tokens-added": {"tokenizer_config.json": {"pad_token": "[PAD]"}},
    "special-tokens-differ": {"tokenizer_config.json": {"eos_token": "<|endoftext|>"}},
    "prompts-differ": {"chat_template.jinja": PLAIN},
    "stages-differ": {"tokenizer.json": {"normalizer": {"type": "Lowercase"}}},
}


def test_every_rule_has_a_case():
    tables = [TEXTS, IDS, PAIRS, ADDED, CHATS, CONTENTS, BATCHES, TURNS, TAGS, ROWS, ANSWERS]
    tables += [ENCODERS, DATASETS, MODELS, TEMPLATES, WEIGHTS, DIFFS]
    assert {"offsets-wrong", "truncated", "pre-tokenizer-missing", "rows-without-tokens"}.union(
        *tables, FAULTS
    ) == CODES - OF_A_TRAINER


def as_read(check):
    """The library's view of a result for each reader. Only a fix may differ between them."""
    views = {}
    for reader in ("python", "command", "page"):
        with read_in(reader):
            views[reader] = check().view()
    problems = [
        [(found.kind, found.problem, where) for found, where in view.entries]
        for view in views.values()
    ]
    assert problems[0] == problems[1] == problems[2]
    for reader, foreign in (
        ("python", " --[a-z]"),
        ("command", "=True|=False"),
        ("page", " --[a-z]"),
    ):
        fixes = [found.fix for found, _ in views[reader].entries]
        assert all(fixes)
        ours = "split.special|add.special|keep.as|max.length|shifted"
        assert [
            fix
            for fix in fixes
            if re.search(ours, fix) and re.search(foreign, fix) and "your code" not in fix
        ] == []
    return views


def findings_in(view):
    return view.report.findings if view.report else [entry.finding for entry in view.entries]


@pytest.fixture
def page_shows(open_app):
    def page_shows(views, code, page, tokenizer, **state):
        assert code in [found.code for found in findings_in(views["page"])]
        app = open_app(page, tokenizer=tokenizer, share=links.encode(state))
        shown = [alert.value for alert in [*app.warning, *app.info]]
        assert sorted(shown) == sorted(map(markdown.finding, views["page"].entries))

    return page_shows


def as_json(findings):
    return json.loads(json.dumps(findings, default=asdict))


def assert_prints(views, outcome):
    view, (_, out, err) = views["command"], outcome
    assert sorted(json.loads(out)["findings"], key=str) == sorted(
        as_json(findings_in(view)), key=str
    )
    notices = [f"note: {notice}" for notice in json.loads(out).get("notices", [])]
    assert err == "".join(f"{line}\n" for line in [*view.entries, *notices])


@pytest.mark.parametrize("code", TEXTS)
def test_a_text(code, run, page_shows):
    name, text = TEXTS[code]
    views = as_read(lambda: tokviz.tokenize(load(name), text))
    assert_prints(views, run("encode", "--json", "-t", name, text))
    page_shows(views, code, "tokenize", name, text=text)


@pytest.mark.parametrize(("code", "case"), [*(IDS | BATCHES | TURNS).items(), *TAGS.items()])
def test_ids(code, case, run, page_shows):
    name, printed = case
    views = as_read(lambda: tokviz.check_batch(load(name), printed))
    if code in IDS:
        ids = list(map(int, printed.split()))
        assert tokviz.detokenize(load(name), ids).findings == findings_in(views["python"])
    status, out, err = run("decode", "--json", "-t", name, printed)
    assert ("tags: [CLS]" in err) == (name == NER)
    assert_prints(views, (status, out.splitlines()[0], re.sub("tags: .*\n", "", err)))
    page_shows(views, code, "detokenize", name, ids=printed)


@pytest.mark.parametrize("code", PAIRS)
def test_two_texts(code, page_shows):
    name, a, b = PAIRS[code]
    views = as_read(lambda: tokviz.compare_texts(load(name), a, b))
    page_shows(views, code, "compare", name, compare_A=a, compare_B=b)


def test_a_side_of_ids_has_the_finding_of_detokenize(open_app):
    link = links.encode({"compare_B": "60000", "compare_B_form": "ids"})
    (expected,) = tokviz.detokenize(load(GPT2), [60000]).view().entries
    (shown,) = open_app("compare", tokenizer=GPT2, share=link).warning
    assert shown.value == markdown.finding(expected).replace("position 0", "B\\, position 0")


@pytest.mark.parametrize("code", ADDED)
def test_added_tokens(code, page_shows):
    name, token, text = ADDED[code]
    views = as_read(lambda: tokviz.try_tokens(load(name), [token], text))
    page_shows(views, code, "added_tokens", name, added_text=text, added_tokens=[as_record(token)])


@pytest.mark.parametrize("code", CHATS | CONTENTS)
def test_a_conversation(code, run, page_shows, request, tmp_path):
    if code == "checks-unfinished":
        request.getfixturevalue("slow_worker")
    name, messages, template = (CHATS | CONTENTS)[code]
    template = trl_templates()[template] if template == "qwen3" else template
    tools = CONVERSATIONS["A tool call"].tools if code == "tools-ignored" else None
    variables = {"mood": "calm"} if code == "variable-unused" else {}
    views = as_read(
        lambda: tokviz.render_chat(
            load(name), messages, template=template, tools=tools, **variables
        )
    )
    document = json.dumps({"messages": messages, "tools": tools, "chat_template_kwargs": variables})
    state, flags = {"chat_json": document}, []
    if template:
        (tmp_path / "t.jinja").write_text(template, encoding="utf-8")
        state["chat_template_edited"], flags = template, ["--template", tmp_path / "t.jinja"]
    assert_prints(views, run("chat", "--json", "-t", name, *flags, stdin=document.encode()))
    page_shows(views, code, "chat_templates", name, **state)


@pytest.mark.parametrize(
    ("code", "case"), [*(ROWS | ANSWERS | DATASETS).items(), *ENCODERS.items()]
)
def test_a_dataset(code, case, run, open_app, tmp_path):
    name, row = case
    lines = f"{json.dumps(row)}\n" * (2 if code == "duplicate-row" else 1)
    file = folder_with(tmp_path, {"d.jsonl": lines}) / "d.jsonl"
    views = as_read(lambda: tokviz.audit_dataset(load(name), file.name, max_length=1024))
    _, out, _ = run("audit", "--json", "-t", name, "--max-length", 1024, file.name)
    assert json.loads(out)["examples"] == as_json(findings_in(views["command"]))
    app = open_app("audit_data", tokenizer="demo")
    app.main.file_uploader[0].set_value(("d.jsonl", file.read_bytes(), "text/plain"))
    app.number_input("audit_max_length").set_value(1024)
    app.text_input("tokenizer").set_value(name).run()
    app.session_state["audit_kind"] = code
    shown = [each.value for each in [*app.run().warning, *app.info]]
    (expected,) = (found for found in findings_in(views["page"]) if found.code == code)
    assert markdown.finding(*entries([expected])) in shown or (
        code == "bad-row" and expected.message[:20] in said(app.error)
    )


def test_only_second_needs_a_pair(run):
    status, _, err = run("show", "-t", "demo", "--chat", "--only-second", "[]")
    assert status == 2
    assert "--pair" in err


def test_a_truncated_pair(run, page_shows):
    views = as_read(lambda: tokviz.tokenize(load(GPT2), "a b c", pair=" d", max_length=3))
    _, _, err = run("show", "-t", GPT2, "--pair", " d", "--max-length", 3, "a b c")
    assert err.endswith("".join(f"{each}\n" for each in views["command"].entries))
    page_shows(
        views,
        "truncated",
        "tokenize",
        GPT2,
        text="a b c",
        has_pair=True,
        pair=" d",
        max_length=3,
    )


@pytest.mark.parametrize(
    "code", [*MODELS, *TEMPLATES, *WEIGHTS, "pre-tokenizer-missing", "engines-disagree"]
)
def test_a_model(code, run, page_shows, tmp_path):
    if code == "pre-tokenizer-missing":
        source = every_pair_merges(tmp_path / "model.gguf", "ab", None)
    elif code == "will-not-load":
        source = write_gguf(tmp_path / "model.gguf", ["a", "b"], pre="gpt-2")
    elif code == "engines-disagree":
        source = SMOL
    elif code == "untrained-token":
        source = UNTRAINED
    else:
        source = folder_with(tmp_path / "model", edited(demo_model(), (MODELS | TEMPLATES)[code]))
    views = as_read(lambda: tokviz.check_model(source))
    assert_prints(views, run("check", "--json", source))
    page_shows(views, code, "check_model", str(source))


def test_a_resized_model(run, page_shows, tmp_path):
    other = folder_with(tmp_path / "other", model(with_twins(rows=1283), vocab_size=1283))
    views = as_read(lambda: tokviz.check_model(other, base=UNTRAINED))
    assert_prints(views, run("check", "--json", other, "--base", UNTRAINED))
    page_shows(views, "rows-without-tokens", "check_model", str(other), check_base=UNTRAINED)


@pytest.mark.parametrize("code", DIFFS)
def test_two_tokenizers(code, run, page_shows, tmp_path):
    other = folder_with(tmp_path / "other", edited(DEMO_FILES, DIFFS[code]))
    views = as_read(lambda: tokviz.diff_tokenizers("demo", other))
    assert_prints(views, run("diff", "--json", "demo", other))
    both = as_read(lambda: tokviz.check_model(other, base="demo"))
    apart = [*tokviz.check_model(other).findings, *findings_in(views["python"])]
    assert {found.kind for found in findings_in(both["python"])} == {found.kind for found in apart}
    page_shows(both, code, "check_model", str(other), check_base="demo")
