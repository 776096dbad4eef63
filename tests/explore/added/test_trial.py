import io
import json
import zipfile
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import AddedToken

from tests.support import (
    BERT,
    GPT2,
    RUST_BACKED,
    SMOL,
    T5,
    XLMR,
    assert_segment_rules,
    codes,
    data_file,
    finding,
    given_any,
    load,
    reference,
    run_snippet,
    texts,
)
from tokviz import TokvizError, add_tokens, suggest_tokens, tokenize, try_tokens
from tokviz.core.adding import FLAGS
from tokviz.core.backends.rust import private_view
from tokviz.display import snippets
from tokviz.display.tables.added import trial_table
from tokviz.explore.added.export import export_zip
from tokviz.explore.added.suggestions import held_out_saving, suggestions
from tokviz.inputs.token_lists import from_file
from tokviz.ui.examples.texts import ADDED

CONTENTS = ["ion", " the", "Zorb", "<|node|>", "é", "語", "patient", "a b"]
flagged = st.builds(AddedToken, st.sampled_from(CONTENTS), **dict.fromkeys(FLAGS, st.booleans()))
around = st.lists(st.sampled_from([*CONTENTS, " ", "ZORB", "nat"]) | texts, max_size=8).map("".join)


@pytest.mark.slow
@pytest.mark.parametrize("name", RUST_BACKED)
def test_ids_are_those_of_a_fresh_tokenizer_and_the_shared_one_is_unchanged(name):
    from transformers import AutoTokenizer

    fresh, base = AutoTokenizer.from_pretrained(name), load(name)
    pipeline = fresh.backend_tokenizer
    added_before, ids_before = repr(base.backend.added), tokenize(base, "".join(CONTENTS)).ids

    @settings(max_examples=80)
    @given(st.lists(flagged | st.sampled_from(CONTENTS), max_size=4, unique_by=str), around)
    def check(tokens, text):
        # Loading again for each example would take minutes, so the wrapper gets a new pipeline.
        fresh._tokenizer = private_view(pipeline)
        fresh.add_tokens(tokens)
        trial = try_tokens(base, tokens, text)
        assert trial.after.ids == fresh(text)["input_ids"]
        assert trial.after.tokenizer.vocab_size == len(fresh)
        assert_segment_rules(trial.after)
        if len(trial.positions):
            assert sum(trial.savings.values()) == len(trial.before) - len(trial.after)
        assert all(each.message for each in trial.findings)

    check()
    assert (repr(base.backend.added), tokenize(base, "".join(CONTENTS)).ids) == (
        added_before,
        ids_before,
    )


def test_bert_matches_every_casing():
    trial = try_tokens(
        load(BERT), ["pembrolizumab", "", "pembrolizumab"], "Pembrolizumab and PEMBROLIZUMAB"
    )
    assert (trial.after.ids[1:-1], trial.findings) == ([30522, 1998, 30522], [])
    assert trial_table(trial).to_numpy().tolist() == [
        ["“pembrolizumab”", 30522, "“pe” “mb” “rol” “iz” “uma” “b”", 2, 10]
    ]


def test_a_token_that_cuts_words_and_costs():
    trial = try_tokens(load(GPT2), ["ion"], "the international nation")
    assert (len(trial.before), len(trial.after), trial.savings) == (3, 7, {"ion": -4})
    assert codes(trial) == ["already-in-vocabulary", "cuts-words", "costs-tokens"]
    assert (
        "“international” and “nation”. Set single_word=True."
        in finding(trial, "cuts-words").message
    )


def test_single_word_mends_a_cut():
    trial = try_tokens(load(BERT), ["ppl"], "an apple for ppl")
    assert trial.after.ids[1:-1] == [2019, 1037, 30522, 1041, 2005, 30522]
    assert "“apple”. Set single_word=True." in finding(trial, "cuts-words").message
    mended = try_tokens(load(BERT), [AddedToken("ppl", single_word=True)], "an apple for ppl")
    assert (mended.after.ids[1:-1], mended.findings) == ([2019, 6207, 2005, 30522], [])


def test_a_flag_that_would_only_stop_all_matches_is_not_offered():
    trial = try_tokens(load(GPT2), [" zorb"], "a zorb and a zorbing")
    assert "No flag fixes it" in finding(trial, "cuts-words").message


def test_t5_loses_the_space_before_an_added_token():
    trial = try_tokens(load(T5), ["zorbflex"], "buy zorbflex today")
    assert (trial.after.ids, trial.after.decoded) == ([805, 32100, 469, 1], "buyzorbflex today")
    assert "with its space, as “ zorbflex”" in finding(trial, "decode-changed").message


def test_a_word_of_the_vocabulary_gets_no_new_id():
    trial = try_tokens(load(GPT2), ["patient"], "the patient")
    assert codes(trial) == ["already-in-vocabulary", "costs-tokens"]
    assert trial.after.tokenizer.vocab_size == 50257


def test_missed_matches():
    other_casing = finding(try_tokens(load(GPT2), ["zorb"], "zorb. Zorb!"), "missed-match")
    assert (other_casing.span, "add each casing" in other_casing.message) == ((6, 10), True)
    raw = try_tokens(load(BERT), [AddedToken("zorb", normalized=False)], "Zorb")
    assert "Set normalized=True." in finding(raw, "missed-match").message
    strict = [AddedToken("<n>", single_word=True, lstrip=True)]
    blocked = finding(try_tokens(load(GPT2), strict, "a<n>b\n<n>c"), "missed-match")
    assert "Set single_word=False. Then it matches, but" in blocked.message


@pytest.mark.parametrize(
    ("tokens", "message"),
    [
        (["\u200b"], "normalizes to nothing"),
        ("abc", "one string"),
        ([1], "is no token"),
        (["a" * 201], "limit of 200"),
    ],
)
def test_refusals(tokens, message):
    with pytest.raises(TokvizError, match=message):
        add_tokens(load(BERT), tokens)


def test_the_first_example_is_clean():
    text, tokens = ADDED["Structured output"]
    assert try_tokens(load(SMOL), tokens, text).findings == []


@pytest.mark.slow
@pytest.mark.parametrize("name", RUST_BACKED)
def test_the_zip_loads_to_the_same_ids(name, tmp_path):
    from transformers import AutoTokenizer

    tokens = [
        " zorb",
        AddedToken("ion", single_word=True, lstrip=True),
        AddedToken("<n>", special=True),
    ]
    result = tokenize(add_tokens(load(name), tokens), "A zorb ion nation <n>\n\n1. 語  " * 40)
    zipfile.ZipFile(io.BytesIO(export_zip(result.tokenizer))).extractall(tmp_path)
    loaded = AutoTokenizer.from_pretrained(tmp_path)
    assert loaded(result.text)["input_ids"] == result.ids
    assert (loaded.special_tokens_map, loaded.chat_template) == (
        load(name).roles,
        load(name).chat_templates.get("default"),
    )
    if name in (BERT, SMOL):
        assert run_snippet(snippets.tokenizing(result))["ids"] == result.ids


@pytest.mark.parametrize("name", [GPT2, BERT, XLMR])
def test_suggestions_do_no_harm_and_their_savings_are_real(name):
    text = (
        "The zorbflex met a zorbflexer. Each zorbflex, and każdy quuxbar or quuxbar, is a "
        "snorkwump now " * 3
    )
    found = suggestions(load(name), text, 3)
    savings = [each.saving for each in found]
    trial = try_tokens(load(name), [each.token for each in found], text)
    assert 0 < len(found) <= 3
    assert savings == sorted(savings, reverse=True)
    assert sum(savings) == len(trial.before) - len(trial.after) > 0
    assert not {"cuts-words", "decode-changed", "costs-tokens"} & set(codes(trial))
    assert suggest_tokens(load(name), "", 5) == []


def test_suggestions_from_one_half_of_polish_save_on_the_other():
    seen, unseen = (
        data_file(f"flores/pol_Latn.{part}").read_text(encoding="utf-8")
        for part in ("dev", "devtest")
    )
    tokens = suggest_tokens(load(GPT2), seen, 100)
    trial = try_tokens(load(GPT2), tokens, unseen)
    assert (len(tokens), trial.after.decoded) == (100, unseen)
    assert len(trial.after) < 0.97 * len(trial.before)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", " a\r\n\r\n  \r\n[b]\r\n a"),
        ("added_tokens.json", '{"[b]": 8, " a": 7}'),
        ("added_tokens.json", '{"[b]": "8", " a": "7"}'),
        ("list", '[" a", {"content": "[b]"}]'),
        (
            "tokenizer_config.json",
            json.dumps({"added_tokens_decoder": {"1": {"content": " a"}, "2": {"content": "[b]"}}}),
        ),
    ],
)
def test_token_files(name, text):
    assert list(map(str, from_file(text, name).tokens)) == [" a", "[b]"]


@given_any(
    st.tuples(st.text('[]{}":, 1a\n') | st.text(), st.sampled_from(["a.txt", "a.json"])),
    lambda file: from_file(*file).tokens,
)
def test_any_file_gives_tokens_or_a_message(value, tokens):
    assert all(token.content for token in tokens)


def test_an_export_keeps_the_extra_special_tokens(tmp_path):
    from transformers import AutoTokenizer

    zipfile.ZipFile(io.BytesIO(export_zip(add_tokens(load(T5), ["zorb"])))).extractall(tmp_path)
    exported = AutoTokenizer.from_pretrained(tmp_path)
    assert sorted(exported.all_special_ids) == sorted(reference(T5).all_special_ids)


def test_a_new_difference_counts_even_where_an_old_one_goes():
    trial = try_tokens(load(T5), ["ż"], "leżak")
    assert (trial.before.decoded, trial.after.decoded) == ("le<unk>ak", "leż ak")
    assert "“leż ak”" in finding(trial, "decode-changed").message


@pytest.mark.parametrize(
    ("name", "token", "text"), [(T5, " ż", "a ż b"), (BERT, "🙂", "A 🙂 b"), (GPT2, "ż", "leżak")]
)
def test_a_token_that_only_mends_or_saves_is_quiet(name, token, text):
    assert try_tokens(load(name), [token], text).findings == []


@pytest.mark.slow
@pytest.mark.parametrize("language", ["jpn_Jpan", "hin_Deva", "pol_Latn"])
def test_suggestions_beat_the_commonest_split_characters_on_unseen_text(language):
    seen, unseen = (
        data_file(f"flores/{language}.{part}").read_text(encoding="utf-8")
        for part in ("dev", "devtest")
    )
    split = [
        each for each, _ in Counter(seen).most_common() if len(reference(SMOL).tokenize(each)) > 1
    ]
    ours, baseline = (
        len(tokenize(add_tokens(load(SMOL), tokens), unseen))
        for tokens in (suggest_tokens(load(SMOL), seen, 200), split[:200])
    )
    assert ours < baseline


def test_a_suggestion_recurs_and_its_saving_is_checked_on_held_out_text():
    assert suggest_tokens(load(SMOL), "渡轮早晨七点 zorbflex", 9) == []
    assert "渡轮" in map(str, suggest_tokens(load(SMOL), "渡轮早上走。看渡轮。坐渡轮去", 9))
    known, new = "a zorbflex " * 100, "the end " * 40
    assert held_out_saving(load(GPT2), known, 5) == pytest.approx(0.6, abs=0.02)
    assert held_out_saving(load(GPT2), known + new, 5) == 0
    assert held_out_saving(load(GPT2), known[:99], 5) is None
