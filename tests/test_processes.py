"""tokviz inside other people's pipelines."""

import pickle
import subprocess
import sys

import pytest

import tokviz
from tests.support import BERT, GPT2, T5, WAV2VEC2, load
from tokviz import settings
from tokviz.chat import pool

TEXT = "Żółw 🦀 <|endoftext|> [SEP] </s>  two"
MESSAGES = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]

SCRIPT = f"""
import multiprocessing, tokviz

def render(tok):
    return tokviz.render_chat(tok, {MESSAGES})

if __name__ == "__main__":
    own = render(tok := tokviz.load("demo"))
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            theirs = pool.apply_async(render, [tok]).get(200)
        assert (theirs.ids, theirs.assistant_mask) == (own.ids, own.assistant_mask)
    assert render(tok).ids == own.ids
"""


def test_three_renders_at_once_keep_their_workers():
    workers = [pool._take() for _ in range(settings.template_workers())]
    for each in workers:
        pool._idle.put(each)
    assert [each.process.poll() for each in workers] == [None] * 3


def copied(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize(
    ("source", "engine"),
    [(GPT2, None), (BERT, None), (T5, None), (T5, "sentencepiece"), (WAV2VEC2, None)],
)
def test_used_tokenizers_and_their_results_are_pickled(source, engine):
    tokenizer = tokviz.load(source, engine=engine)
    tokens, decoded = tokviz.tokenize(tokenizer, TEXT), tokviz.detokenize(tokenizer, [10, 11])
    for result in (
        tokens,
        decoded,
        tokviz.compare_texts(tokenizer, TEXT, "two"),
        tokviz.check_batch(tokenizer, {"input_ids": [[5, 6]]}),
    ):
        drawn = result._repr_html_()
        assert copied(result)._repr_html_() == drawn
    again = tokviz.tokenize(copied(tokenizer), TEXT)
    assert (again.ids, again.findings) == (tokens.ids, tokens.findings)


def test_a_pickled_unigram_keeps_every_score_and_added_token():
    tokenizer = tokviz.add_tokens(load(T5), ["żółw", "<tool>"])
    assert copied(tokenizer).backend.pipeline.to_str() == tokenizer.backend.pipeline.to_str()


def test_chats_audits_and_reports_are_pickled(tmp_path):
    tokenizer = load("demo")
    chat = tokviz.render_chat(tokenizer, MESSAGES)
    audit = tokviz.audit_dataset(tokenizer, [{"messages": MESSAGES}] * 2, keep=tmp_path / "a.jsonl")
    for result in chat, audit, tokviz.check_model("demo"):
        assert (result.findings, result._repr_html_()) == (
            copied(result).findings,
            copied(result)._repr_html_(),
        )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
def test_children_render_after_their_parent_has(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stderr
