"""Applying and suggesting added tokens."""

import copy
import re
from collections import Counter

import tokenizers

import tokviz
from tests.benchmarks.measure import best_times, flores, megabytes, mixed_text, report
from tests.support import GPT2, XLMR, load, reference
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

    seen, unseen = ("\n".join(flores("pol_Latn", part)) for part in ("dev", "devtest"))
    commonest = [word for word, _ in Counter(re.findall(r" \w+", seen)).most_common(100)]
    for name, tokens in (
        ("suggested", tokviz.suggest_tokens(load(GPT2), seen, 100)),
        ("commonest", commonest),
    ):
        trial = tokviz.try_tokens(load(GPT2), tokens, unseen)
        saved, cuts = (
            1 - len(trial.after) / len(trial.before),
            sum(len(trial.cuts(each)) for each in trial.tokens),
        )
        print(f"100 {name} words on unseen Polish: {saved:.1%} saved, {cuts} words cut")
