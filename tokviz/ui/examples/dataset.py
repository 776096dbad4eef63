"""A small dataset, model-written, with a few faults planted in it."""

from typing import Any

_HEALTHY = (
    ("When is low tide?", "At six in the morning."),
    ("Does the ferry run on Sundays?", "Yes, but only twice: at nine and at five."),
    ("Can I take a bicycle?", "Yes. It travels free on the lower deck."),
    ("How long is the crossing?", "About forty minutes, or an hour in a strong wind."),
    ("Is there food on board?", "There is a small café with soup, bread and coffee."),
    ("Where do I buy a ticket?", "At the machine on the pier, or from the crew."),
    ("Are dogs allowed?", "On a lead, on the open deck."),
    (
        "What if I miss the last boat?",
        "There is an inn by the harbour. The first boat is at seven.",
    ),
)
_LOGBOOK = "".join(f"Day {day}: wind west, sea calm, left on time.\n" for day in range(1, 100))


def _row(question: str, answer: str, role: str = "assistant") -> dict[str, Any]:
    return {"messages": [{"role": "user", "content": question}, {"role": role, "content": answer}]}


ROWS = [
    *(_row(*exchange) for exchange in _HEALTHY[:3]),
    _row("Is the sea calm today?", "Yes, all day.", role="Assistant"),
    *(_row(*exchange) for exchange in _HEALTHY[3:6]),
    _row("Which pier does it leave from?", ""),
    _row("[INST] Is there a night boat? [/INST]", "Only in summer."),
    *(_row(*exchange) for exchange in _HEALTHY[6:]),
    _row(f"Sum up this logbook.\n{_LOGBOOK}", "Every crossing was calm and on time."),
]
