"""Applying and suggesting added tokens."""

import copy
from collections import Counter

import tokenizers

import tokviz
from tests.benchmarks.measure import best_times, flores, megabytes, mixed_text, report
from tests.support import GPT2, SMOL, XLMR, load, reference
from tokviz.ui.server.memory import give_back


def growth(work):
    give_back()
    before = megabytes()
    kept = work()
    return megabytes() - before if kept else 0


if __name__ == "__main__":
    tokens, shared, wrapper = [f"<|mark{at}|>" for at in range(100)], load(XLMR), reference(XLMR)
    works = lambda: tokviz.add_tokens(shared, tokens), lambda: copy.deepcopy(wrapper)
    report("100 tokens on XLM-R, memory", *map(growth, works), target=0.1, unit="MB")
    report("100 tokens on XLM-R, time", *best_times(*works, rounds=2), target=0.1)

    text, bare = mixed_text(1_000_000), tokenizers.Tokenizer.from_pretrained(GPT2)
    works = lambda: tokviz.suggest_tokens(load(GPT2), text, 100), lambda: bare.encode(text)
    report("100 suggestions from 1 MB", *best_times(*works, rounds=2), target=10)

    for language in ("pol_Latn", "jpn_Jpan", "hin_Deva"):
        seen, unseen = ("\n".join(flores(language, part)) for part in ("dev", "devtest"))
        characters = (each for each, _ in Counter(seen).most_common())
        split = list(filter(load(SMOL).splits_into_bytes, characters))[:200]
        for name, tokens in (
            ("suggestions", tokviz.suggest_tokens(load(SMOL), seen, 200)),
            ("commonest split characters", split),
        ):
            trial = tokviz.try_tokens(load(SMOL), tokens, unseen)
            saved = 1 - len(trial.after) / len(trial.before)
            print(f"{len(tokens)} {name} on unseen {language}: {saved:.1%} saved")
