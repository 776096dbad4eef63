"""`score` against PyTorch's own log-softmax, and the forward pass of `check_trainer`."""

import base64
import json
import random
from functools import cache

import pytest

import tokviz
from tests.support import BERT, GPT2, SMOL, T5, XLMR, codes, finding, load, own_reference, reference
from tests.training import setups
from tests.training.trainers import (
    own_tokenizer,
    peft,
    plain_trainer,
    pretrained,
    shrunk,
    table,
    tiny_model,
    torch,
    transformers,
    turns,
)
from tokviz import TokvizError, check_trainer, score

real = cache(pretrained)
TEXT = "The tide turns at six, and the ferry leaves at seven. 🦀 船は朝に出ます。 " * 6


def oracle(model, ids):
    with torch.no_grad():
        return model.eval()(torch.tensor([ids])).logits[0, -len(ids) : -1].float().log_softmax(-1)


def assert_exact(scored, model):
    every = oracle(model, scored.ids)
    wanted = every.gather(-1, torch.tensor(scored.ids[1:])[:, None])[:, 0].tolist()
    assert scored.logprobs == [None, *(pytest.approx(each, abs=0.001) for each in wanted)]
    likeliest = [others[0].logprob for others in scored.alternatives[1:]]
    assert likeliest == pytest.approx(every.max(-1).values.tolist(), abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize("name", [GPT2, SMOL])
def test_it_equals_the_log_softmax(name):
    scored = score(real(name), reference(name), TEXT)
    assert (scored.text, scored.ids) == (TEXT, reference(name)(TEXT).input_ids)
    assert_exact(scored, real(name))
    assert "under 1%" in scored._repr_html_()


def capped(tokenizer):
    """Gemma 2 changes its logits after its head."""
    sizes = {"hidden_size": 16, "intermediate_size": 16, "head_dim": 8, "num_hidden_layers": 1}
    config = transformers.Gemma2Config(
        vocab_size=len(tokenizer), final_logit_softcapping=0.5, initializer_range=0.5, **sizes
    )
    return transformers.Gemma2ForCausalLM(config)


def prompted(tokenizer):
    config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=3)
    return peft.get_peft_model(tiny_model(tokenizer), config)


@pytest.mark.parametrize(("make", "name"), [(capped, GPT2), (prompted, BERT), (tiny_model, T5)])
def test_in_parts_it_equals_the_whole(make, name, monkeypatch):
    monkeypatch.setattr("tokviz.explore.probabilities.network._MOST_LOGITS", 2**20)
    model = make(reference(name))
    assert_exact(score(model, reference(name), TEXT), model)


def test_no_tensor_has_length_times_vocabulary():
    model, sizes = tiny_model(reference(XLMR)), []
    model.lm_head.register_forward_hook(lambda _, __, logits: sizes.append(logits.shape[1]))
    scored = score(model, reference(XLMR), TEXT)
    assert (max(sizes), sum(sizes)) == (33, len(scored.ids) + 1)


def test_the_model_is_left_as_it_was():
    model = tiny_model(reference(SMOL), attention_dropout=0.5).train()
    model.model.norm.eval()
    model(torch.tensor([[5, 6]])).logits.sum().backward()

    def state():
        gradients = [parameter.grad.sum().item() for parameter in model.parameters()]
        hooks = len(model.lm_head._forward_pre_hooks)
        return (
            [own.training for own in model.modules()],
            gradients,
            hooks,
            torch.get_rng_state().tolist(),
        )

    before = state()
    first, second = (score(model, reference(SMOL), TEXT).logprobs for _ in range(2))
    assert (state(), first) == (before, second)


def test_the_loss_of_messages_and_of_a_row_is_the_models_own():
    tokenizer, talk = own_tokenizer(), turns("When is low tide?", "At six.")
    model, scored = tiny_model(tokenizer), None
    row = tokenizer.apply_chat_template(talk, return_assistant_tokens_mask=True)
    ids = torch.tensor(row.input_ids)
    labels = ids.where(torch.tensor(row.assistant_masks).bool(), -100)
    wanted = model(ids[None], labels=labels[None]).loss.item()
    padded = {
        "input_ids": [2, 2, *ids.tolist()],
        "labels": [-100, -100, *labels.tolist()],
        "attention_mask": [0, 0] + [1] * len(ids),
    }
    for data in (talk, {"messages": talk}, {"input_ids": ids, "labels": labels}, padded):
        scored = score(model, tokenizer, data)
        assert scored.loss == pytest.approx(wanted, abs=0.001)
    assert scored.logprobs[:3] == [None] * 3
    assert all(name in scored._repr_html_() for name in ("trained on, under 1%", "masked from"))


def test_each_document_of_a_packed_row_is_read_alone():
    model = tiny_model(reference(SMOL))
    packed = score(model, load(SMOL), {"input_ids": [50, 60, 70, 80], "position_ids": [0, 1, 0, 1]})
    assert packed.logprobs[2:] == score(model, load(SMOL), [70, 80]).logprobs


@pytest.mark.parametrize(
    ("model", "data", "said"),
    [
        (lambda: shrunk(T5, "Seq2SeqLM"), "a", "predicts no next token"),
        (lambda: shrunk(BERT, "MaskedLM"), "a", "predicts no next token"),
        (lambda: "gpt2", "a", "predicts no next token"),
        (lambda: shrunk(GPT2, "CausalLM"), [1, 60_000], "none for the ID 60000"),
        (lambda: shrunk(GPT2, "CausalLM"), " a" * 1025, "1,024 positions"),
        (lambda: shrunk(GPT2, "CausalLM"), {"input_ids": [[1, 2], [3, 4]]}, "several rows"),
        (lambda: shrunk(GPT2, "CausalLM"), 1.5, "whole numbers"),
    ],
)
def test_what_cannot_be_scored_says_why(model, data, said):
    with pytest.raises(TokvizError, match=said):
        score(model(), load(GPT2), data)


def checked(model, tokenizer, rows):
    tokenizer.pad_token = tokenizer.eos_token
    collator = transformers.DataCollatorForSeq2Seq(tokenizer)
    rows = [{"input_ids": ids[:40], "labels": ids[:40]} for ids in rows]
    return check_trainer(plain_trainer(model, table(rows), collator, None, tokenizer))


def shifted_by_one(folder):
    """As when a token is put in before the others. Its model is saved beside it."""
    pipeline = json.loads(reference(GPT2).backend_tokenizer.to_str())
    vocabulary = pipeline["model"]["vocab"]
    vocabulary |= {piece: (at + 1) % 50256 for piece, at in vocabulary.items() if at < 50256}
    (folder / "tokenizer.json").write_text(json.dumps(pipeline))
    file = str(folder / "tokenizer.json")
    return transformers.PreTrainedTokenizerFast(tokenizer_file=file, eos_token="<|endoftext|>")


@pytest.mark.slow
def test_a_vocabulary_that_is_shifted_by_one(tmp_path, monkeypatch):
    tokenizer = shifted_by_one(tmp_path)
    monkeypatch.setattr("tokviz.checks.trainer.live_model.loaded_from", lambda _: None)
    rows = tokenizer(setups.sentences(4)).input_ids
    assert (
        "other IDs than" in finding(checked(real(GPT2), tokenizer, rows), "unreadable-ids").problem
    )
    assert "unreadable-ids" not in codes(checked(shrunk(GPT2, "CausalLM"), tokenizer, rows))


@pytest.mark.slow
@pytest.mark.parametrize("name", [GPT2, SMOL])
def test_rows_that_are_shifted_by_one_and_the_fix(name):
    rows = reference(name)(setups.sentences(4)).input_ids
    check = checked(real(name), own_reference(name), [[at + 1 for at in ids] for ids in rows])
    assert "another one made them" in finding(check, "unreadable-ids").problem
    check = checked(real(name), own_reference(name), rows)
    assert ("unreadable-ids" in codes(check), "unreadable-ids" in check.checked) == (False, True)
    assert "trained on, 90% or more" in check._repr_html_()


def random_words(chance):
    words = [word for word in load(GPT2).token_bytes(range(5000, 50000)) if word[1:].isalpha()]
    return " ".join(word.decode().strip() for word in chance.choices(words, k=30))


HARD = {
    "random words": random_words,
    "base64": lambda chance: base64.b64encode(chance.randbytes(60)).decode(),
    "arbitrary labels": lambda chance: (
        f"Ticket {chance.randrange(9999)}: K{chance.randrange(9)}\n" * 3
    ),
    "Hindi": lambda chance: chance.choice(setups.sentences(50, "hin_Deva")),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", HARD)
def test_hard_data_is_quiet(kind):
    chance = random.Random(0)
    rows = reference(GPT2)([HARD[kind](chance) for _ in range(4)]).input_ids
    check = checked(real(GPT2), own_reference(GPT2), rows)
    assert ("unreadable-ids" in codes(check), "unreadable-ids" in check.checked) == (False, True)


def test_sharded_weights_are_not_run():
    trainer = setups.sft(setups.messages()[:4])
    trainer.is_fsdp_enabled = True
    trainer.model.register_forward_pre_hook(lambda *_: pytest.fail("It was run"))
    check = tokviz.check_trainer(trainer)
    assert any("sharded" in gap for gap in check.not_checked)
    assert "trained on" in check._repr_html_()
