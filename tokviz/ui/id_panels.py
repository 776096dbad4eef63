"""The parts of the Detokenize page."""

from contextlib import suppress

import streamlit as st

from tokviz import TokvizError
from tokviz.analysis.detokenize import Detokenization
from tokviz.analysis.labels import Use, untrained_stop, uses
from tokviz.core.kinds import Kind
from tokviz.inputs.batches import Sample, line_up
from tokviz.inputs.ids import parse_ids
from tokviz.ui import cache, examples, messages, panels, picker, text_input, token_view, widgets
from tokviz.ui.payload import PLAIN, Shading

_LEGEND = {
    Use.TRAINED: ("trained on", 2),
    Use.OTHER_LABEL: ("trained, with another ID as its label", 1),
    Use.NOT_TRAINED: ("masked from the loss", PLAIN),
    Use.ATTENDED: ("attended to", 0),
    Use.NOT_ATTENDED: ("masked from attention", 4),
}


def id_input() -> str:
    """Until the user changes them, the IDs follow the text of the Tokenize page."""
    state = st.session_state
    choices: dict[str, str] = {}
    with suppress(TokvizError):  # the result shows it
        tokenizer = picker.tokenizer()
        choices = examples.printed_ids(tokenizer)
        result = cache.tokenize(
            tokenizer, text_input.current_text(), **text_input.current_options()
        )
        if state.get("ids") == state.get("ids_offered"):
            state["ids"] = state["ids_offered"] = str(result.ids)
        choices = {"The text of the Tokenize page": str(result.ids)} | choices
    with widgets.heading("IDs"):
        if choices:
            widgets.example_menu(
                "ids_example", {name: {"ids": ids} for name, ids in choices.items()}
            )
    return widgets.live_area(
        "IDs", "ids", "", "stretch", "Paste IDs, a list, a tensor, a batch or a dict"
    )


def choose_sample(text: str) -> Sample:
    samples = {each.name: each for each in line_up(cache.remember(len(text), parse_ids, text))}
    if len(samples) > 1:
        return samples[widgets.select("Row", "ids_row", list(samples), hide_label=True)]
    return next(iter(samples.values()), Sample("IDs", []))


def decoded(result: Detokenization, sample: Sample) -> None:
    tokens, used = result.tokens, uses(sample)
    sizes = {"IDs": len(tokens), "Characters": len(result.text)}
    if ignored := int((tokens.kinds == Kind.IGNORED).sum()):
        sizes["Ignored (-100)"] = ignored
    shading = None
    if used is not None:
        shading = Shading([_LEGEND[use] for use in Use], used)
        if sample.labels is not None:
            sizes["Trained on"] = int((used <= Use.OTHER_LABEL).sum())
    panels.figures(sizes)
    token_view.draw(
        tokens, key="decoded", height=340, shading=shading, fold=True, text_to_copy=result.text
    )


def findings(result: Detokenization, sample: Sample) -> None:
    used = uses(sample)
    messages.findings(
        [*result.findings, *([] if used is None else untrained_stop(result.tokens, used))]
    )
