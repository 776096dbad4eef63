"""Each rule is quiet on healthy input, and says so when it cannot run.

tests/app/test_one_answer.py has the input on which each fires.
"""

import ast
import json
from dataclasses import replace

import pytest

import tokviz
from tests.mock_hub import DEMO_FILES
from tests.models.checkpoints import (
    CONFIG,
    WITH_BOS,
    demo_id,
    demo_model,
    edited,
    safetensors,
    trained_rows,
)
from tests.sources.gguf.writing import converted, every_pair_merges
from tests.support import (
    BERT,
    GPT2,
    OF_A_TRAINER,
    ROOT,
    SMOL,
    T5,
    codes,
    configured,
    folder_with,
    load,
)
from tests.weights.saving import adapter, model
from tokviz.chat.render import Request, render
from tokviz.examples.from_messages import from_messages
from tokviz.findings import run as run_rules
from tokviz.inputs.conversations import Conversation
from tokviz.rules import CODES, RULE_SETS
from tokviz.ui.examples.chats import CONVERSATIONS, STARTER

EXCHANGE = CONVERSATIONS["No system prompt"].messages
ROW = {"messages": EXCHANGE}
WITH_AN_IMAGE = {"messages": [EXCHANGE[0] | {"content": "<image>"}, EXCHANGE[1]], "image": "a.png"}
UNREADABLE = (
    "{% for m in messages %}{{ m.content[:1] }}{{ 2 if m.content[:] is sameas m.content }}{% "
    "endfor %}"
)
END = demo_id("<|im_end|>")
SETS = {rules.title: rules for rules in RULE_SETS}


@pytest.fixture
def saved(tmp_path_factory):
    return lambda files: folder_with(tmp_path_factory.mktemp("model"), files)


def test_every_rule_passes_on_healthy_input(saved, tmp_path):
    template = "{{ bos_token }}{{ mood }}" + DEMO_FILES["chat_template.jinja"].decode()
    files = edited(demo_model(), WITH_BOS | {"chat_template.jinja": template})
    folder = saved(files | {"model.safetensors": safetensors(1280)})
    tokenizer, call = tokviz.load(folder), CONVERSATIONS["A tool call"]
    text, ids = tokviz.tokenize(load(GPT2), "Low tide"), load("demo").backend.encode(["Yes"])[0]
    pair = {"prompt": "Is ice cold?", "chosen": " Yes", "rejected": " No"}
    outcomes = [
        run_rules(SETS["Any text or IDs"], text),
        run_rules(SETS["Two texts"], tokviz.compare_texts(load(GPT2), "a b", "a c")),
        run_rules(SETS["Added tokens"], tokviz.try_tokens(load(GPT2), ["<|node|>"], "a<|node|>b")),
        from_messages(
            render(tokenizer, Request(replace(call, variables={"mood": ""})))
        ).outcomes.without(
            ["double-bos"]  # a template that writes the BOS gets a note
        ),
        from_messages(render(load("demo"), Request(call))).outcomes,
    ]
    chat = tokviz.render_chat(load("demo"), EXCHANGE)
    checks = [
        tokviz.check_batch(
            load("demo"), {"input_ids": chat.ids, "assistant_masks": chat.assistant_mask}
        ),
        tokviz.check_batch(tokenizer, {"input_ids": [*ids, END], "labels": [*ids, END]}),
        tokviz.check_batch(tokenizer, {"input_ids": ids, "attention_mask": [1] * len(ids)}),
        tokviz.audit_dataset(load("demo"), [pair]),
        tokviz.audit_dataset(tokenizer, [pair]),
        tokviz.check_batch(load(BERT), {"input_ids": [101, 1037, 102], "labels": [-100, 1, -100]}),
        tokviz.check_model(folder, base=folder),
        tokviz.check_model(converted(tmp_path / "model.gguf", rows=49152)),
    ]
    outcomes += [each.report.outcomes for each in checks]
    outcomes.append(audit(load("demo"), WITH_AN_IMAGE).report.outcomes.without(["over-max-length"]))
    assert [(each.findings, each.skips) for each in outcomes] == [([], [])] * len(outcomes)
    assert all(each.ok and each.verdict.startswith("No fault was found in ") for each in checks)
    assert {code for each in outcomes for code in each.checked} == CODES - OF_A_TRAINER


def audit(tokenizer, row=ROW, **options):
    return tokviz.audit_dataset(tokenizer, [row], **options)


def batch(tokenizer, ids, **more):
    return tokviz.check_batch(tokenizer, {"input_ids": ids, "labels": ids, **more})


def guessed(name):
    return replace(load(name), declared_kind=None)


def untokenizable(folder):
    file = every_pair_merges(folder / "m.gguf", "ab", "kimi-k2")
    return replace(tokviz.load(file), chat_templates={"default": STARTER})


def with_template(template):
    return replace(load(SMOL), chat_templates={"default": template})


def rescored(_):
    import tokenizers

    def unigram(score):
        model = tokenizers.models.Unigram([("<unk>", 0), ("a", -1.0), ("b", score)], 0)
        return tokenizers.Tokenizer(model)

    return tokviz.diff_tokenizers(unigram(-1.0), unigram(-2.0))


def adapter_on_a_base_without_a_tokenizer(folder):
    base = folder_with(folder, model(trained_rows(1280)) | {"tokenizer.json": "{}"})
    return tokviz.check_model(folder_with(folder / "adapter", DEMO_FILES | adapter(base)))


TAGGED = UNREADABLE.replace(
    "{{ m.content[:1] }}", "{% generation %}{{ m.content[:1] }}{% endgeneration %}"
)
NO_EOS = {"roles": {}, "role_ids": {}, "stop_ids": ()}
PICKLED = demo_model() | {"pytorch_model.bin": b""}
TEMPLATE_RULES = "message-dropped escaped-twice prompt-opens-reasoning marker-not-a-token"
GAPS = [
    # The start of the reason, the codes that it stops, and a check that has it.
    (
        "The loss mask",
        "boundary-merge stop-token-not-trained nothing-trained",
        lambda _: audit(load("demo"), template=UNREADABLE),
    ),
    (
        "What the template does with each text",
        "message-dropped text-injected",
        lambda _: audit(load("demo"), template=UNREADABLE),
    ),
    (
        "Whether a reply ends in a stop token: its end",
        "stop-token-not-trained",
        lambda _: audit(load("demo"), template=TAGGED),
    ),
    (
        "Whether a text is too long",
        "over-max-length",
        lambda _: audit(replace(load(T5), max_length=None), {"text": "a"}),
    ),
    (
        "Whether rows over 1,024",
        "over-max-length",
        lambda _: audit(load("demo"), {"text": "a " * 1100}),
    ),
    ("The length with images", "over-max-length", lambda _: audit(load("demo"), WITH_AN_IMAGE)),
    (
        "Whether rows were truncated",
        "stop-token-not-trained",
        lambda _: tokviz.check_batch(
            load(GPT2), dict.fromkeys(["input_ids", "labels"], [[257] * 32] * 2)
        ),
    ),
    (
        "Whether tokenizer.json gives the same IDs",
        "engines-disagree",
        lambda _: audit(tokviz.add_tokens(load(SMOL), ["<|node|>"])),
    ),
    (
        "The labels as a causal model's",
        "nothing-trained labels-shifted stop-token-not-trained",
        lambda _: batch(guessed(T5), [5, 6]),
    ),
    (
        "Whether padding is trained",
        "padding-trained",
        lambda _: batch(replace(load(GPT2), **NO_EOS), [5, 6]),
    ),
    (
        "Whether a stop token is trained",
        "stop-token-not-trained",
        lambda _: batch(replace(load(GPT2), **NO_EOS), [5, 6]),
    ),
    (
        "Whether generation stops on “<|im_end|>”",
        "stop-token-not-trained",
        lambda _: batch(load("HuggingFaceTB/SmolLM2-135M"), [10539, 2, 198]),
    ),
    (
        "The attention_mask",
        "padding-trained",
        lambda _: batch(load(SMOL), [10539, 2], attention_mask=[[[[1, 0], [1, 1]]]]),
    ),
    (
        "The position_ids",
        "stop-token-not-trained",
        lambda _: batch(load(SMOL), [10539, 2], position_ids=[0]),
    ),
    (
        "Whether the tokenizer gives these IDs",
        "not-canonical",
        lambda folder: batch(untokenizable(folder), [5, 11]),
    ),
    (
        "Where generation stops",
        "never-stops special-ids-disagree",
        lambda _: tokviz.check_model("demo"),
    ),
    ("Whether every token has", "id-beyond-embeddings", lambda _: tokviz.check_model("demo")),
    (
        "The embeddings' real size",
        "id-beyond-embeddings",
        lambda folder: tokviz.check_model(folder_with(folder, demo_model())),
    ),
    (
        "Whether a reply ends in a stop token: there is no chat template",
        "never-stops",
        lambda _: tokviz.check_model(GPT2),
    ),
    (
        "Whether a reply ends in a stop token: its end",
        "never-stops",
        lambda folder: tokviz.check_model(
            folder_with(folder, demo_model() | {"chat_template.jinja": UNREADABLE})
        ),
    ),
    (
        "The tokens of a prompt",
        f"space-after-special template-broken {TEMPLATE_RULES}",
        lambda folder: tokviz.check_model(untokenizable(folder)),
    ),
    (
        "The template's prompts: it does not render",
        TEMPLATE_RULES,
        lambda _: tokviz.check_model(with_template("{% if %}")),
    ),
    (
        "Whether the IDs are the same",
        "ids-differ",
        lambda folder: tokviz.diff_tokenizers("demo", untokenizable(folder)),
    ),
    (
        "The prompts that the checkpoint is served with",
        "prompts-differ",
        lambda _: tokviz.check_model(replace(load(SMOL), chat_templates={}), base=SMOL),
    ),
    (
        "The model's own tokenizer",
        "text-lost",
        lambda folder: tokviz.check_model(folder_with(folder, {CONFIG: "{}"}), base="demo"),
    ),
    (
        "Whether the tokens that it needs were trained",
        "untrained-token",
        lambda _: tokviz.check_model(SMOL),
    ),
    (
        "Which rows the adapter trains",
        "untrained-token",
        lambda folder: tokviz.check_model(
            folder_with(folder / "adapter", configured({}, "adapter_config.json")),
            base=folder_with(folder, model(trained_rows(1280))),
        ),
    ),
    (
        "The tokens that were added since the base",
        "untrained-token",
        adapter_on_a_base_without_a_tokenizer,
    ),
    (
        "Whether a B- tag is repeated",
        "tag-repeated",
        lambda _: tokviz.check_batch(load(BERT), {"input_ids": [21864, 3363], "labels": [1, 1]}),
    ),
    (
        "Whether the weights load",
        "will-not-load",
        lambda folder: tokviz.check_model(folder_with(folder, PICKLED)),
    ),
    (
        "Whether the tokens that it needs were trained",
        "untrained-token",
        lambda folder: audit(tokviz.load(folder_with(folder, PICKLED))),
    ),
    (
        "Whether the model was resized",
        "rows-without-tokens",
        lambda _: tokviz.check_model("demo", base="demo"),
    ),
    ("The IDs of other texts", "ids-differ", rescored),
    (
        "Whether the prompts are the same",
        "prompts-differ",
        lambda _: tokviz.diff_tokenizers(with_template("{% if %}"), with_template("{% for %}")),
    ),
]


@pytest.mark.parametrize(("reason", "stopped", "check"), GAPS, ids=[each[0] for each in GAPS])
def test_a_rule_that_cannot_run_says_why(reason, stopped, check, tmp_path):
    result = check(tmp_path)
    skips = result.report.outcomes.skips
    assert {code for code, said in skips if said.startswith(reason)} == set(stopped.split())
    assert any(each.startswith(reason) for each in result.not_checked)
    assert "could not be made" in result.verdict
    assert "No fault was found" not in result.verdict
    assert result.report.exit_status(strict=True) == 1


def test_renderings_for_which_time_ran_out_are_not_checked(slow_worker):
    chat = render(load("demo"), Request(Conversation(EXCHANGE, tools=[{"a": 1}]), STARTER))
    skipped = {
        code for code, reason in from_messages(chat).outcomes.skips if "time ran out" in reason
    }
    assert skipped == {"tools-ignored", "not-prefix-stable"}


def test_every_reason_in_the_source_has_a_case():
    starts = set()
    for path in (ROOT / "tokviz").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "NotChecked":
                text = getattr(node.args[0], "values", node.args)[0]
                starts.update(
                    [text.value.partition(":")[0]] if isinstance(text, ast.Constant) else []
                )
    tested = [reason for reason, *_ in GAPS] + [
        "The template's other renderings",
        "Whether the shards",
    ]
    tested += ["The prompts of training", "The server's", "Whether the server", "Whether special"]
    tested += [
        "Whether the tokenizer is the model's",
        "Whether the model can read",
    ]  # in tests/training
    assert len(starts) > 15
    assert [a for a in starts if not any(a.startswith(b) or b.startswith(a) for b in tested)] == []


def test_a_rule_that_does_not_apply_is_neither_checked_nor_missed():
    result = tokviz.check_model(BERT)
    assert ("never-stops" in result.checked, result.not_checked) == (False, [])
    assert result.verdict == f"No fault was found in the tokenizer of {BERT}."


@pytest.mark.parametrize("command", ["check", "diff", "audit"])
def test_the_verdict_the_status_and_the_json_agree(command, run, tmp_path):
    files = {"d.jsonl": json.dumps(ROW), "t.jinja": UNREADABLE}
    data, template = (folder_with(tmp_path, files) / name for name in files)
    gguf = every_pair_merges(tmp_path / "m.gguf", "ab", "kimi-k2")
    arguments, result = {
        "check": (["demo"], tokviz.check_model("demo")),
        "diff": ([gguf, gguf], tokviz.diff_tokenizers(gguf, gguf)),
        "audit": (
            [data, "-t", "demo", "--template", template],
            tokviz.audit_dataset(load("demo"), data, template=UNREADABLE),
        ),
    }[command]
    status, out, _ = run(command, *arguments)
    assert (status, result.ok, out.splitlines()[-1]) == (0, True, result.verdict)
    assert all(f"Not checked: {each}" in out for each in result.not_checked)
    gaps = [each.partition(":")[0] for each in result.not_checked]
    assert all(each in repr(result) for each in [result.verdict, *gaps])
    status, out, _ = run(command, *arguments, "--json", "--strict")
    names = ["ok", "verdict", "checked", "not_checked"]
    assert [json.loads(out)[name] for name in names] == [getattr(result, name) for name in names]
    assert status == 1
    ignored = [flag for code, _ in result.report.outcomes.skips for flag in ("--ignore", code)]
    assert run(command, *arguments, "--strict", *ignored)[0] == 0


def test_an_audit_names_its_file_and_the_default_tokenizer(run, tmp_path, monkeypatch):
    monkeypatch.setenv("DEFAULT_TOKENIZER_NAME", "demo")
    monkeypatch.chdir(folder_with(tmp_path, {"d.jsonl": json.dumps(ROW)}))
    status, out, _ = run("audit", "d.jsonl", "--strict")
    verdict = "No fault was found in 1 row of d.jsonl, with the tokenizer demo."
    assert (status, out.splitlines()[-1]) == (0, verdict)


def test_a_check_with_a_base_has_one_verdict(run, saved):
    files = configured(demo_model(), "tokenizer.json", normalizer={"type": "Lowercase"})
    folder = saved(files | {"model.safetensors": safetensors(1280)})
    status, out, _ = run("check", folder, "--base", "demo")
    assert (status, "No fault" in out) == (1, False)
    assert out.splitlines()[-1].startswith("The same text gets different IDs: 1 problem")
    document = json.loads(run("check", folder, "--base", "demo", "--json")[1])
    assert (document["ok"], document["same_ids"], document["stop_ids"]) == (False, False, [END])


def test_the_base_supplies_what_the_source_lacks(saved):
    wrong = demo_model(eos_token_id=demo_id("<|endoftext|>"))
    base = saved(wrong | {"model.safetensors": safetensors(1280)})
    lacking = {
        "configs": DEMO_FILES,
        "template": {name: data for name, data in wrong.items() if "jinja" not in name},
        "tokenizer": {CONFIG: wrong[CONFIG]},
    }
    for files in lacking.values():
        result = tokviz.check_model(saved(files), base=base)
        assert codes(result, "warning") == ["never-stops"]
        assert result.notices[0].startswith("Taken from the base")
    in_memory = tokviz.check_model(load("demo"), base=base)
    assert (codes(in_memory, "warning"), in_memory.not_checked) == (["never-stops"], [])


def test_an_adapter_without_a_tokenizer_is_compared_by_the_base_that_it_names(saved, run):
    adapter = saved(configured({}, "adapter_config.json", base_model_name_or_path=SMOL))
    for base, is_same in ((SMOL, True), (GPT2, False)):
        status, out, _ = run("check", adapter, "--base", base, "--json")
        assert (status == 0, json.loads(out)["same_ids"]) == (is_same, is_same)
    folder_with(
        adapter, {"adapter_model.safetensors": "version https://git-lfs.github.com/spec/v1"}
    )
    assert "git lfs pull" in tokviz.check_model(adapter).not_checked[0]


def test_an_audit_says_what_it_did_not_use_and_where_the_config_does_not_stop():
    assert "was not used" in audit(load("demo"), {"text": "a"}, template=STARTER).notices[0]
    (notice,) = audit(load("HuggingFaceTB/SmolLM2-135M"), template=STARTER).notices
    assert (notice.startswith("Replies end with “<|im_end|>”"), audit(load(SMOL)).notices) == (
        True,
        [],
    )


def test_a_model_with_a_config_does_not_borrow_where_it_stops(saved):
    base = saved(configured(demo_model(), "generation_config.json", eos_token_id=END))
    tuned = saved(demo_model(eos_token_id=demo_id("<|endoftext|>")))
    assert "never-stops" in codes(tokviz.check_model(tuned, base=base))
