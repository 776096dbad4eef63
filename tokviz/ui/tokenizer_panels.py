"""The parts of the Compare tokenizers page."""

from collections.abc import Iterator

import pandas as pd
import streamlit as st

from tokviz import Tokenization, Tokenizer, TokvizError, settings
from tokviz.analysis.corpus import measure, ranked, with_premium
from tokviz.inputs.documents import columns_of, has_columns, read_documents
from tokviz.sources.presets import presets
from tokviz.ui import (
    cache,
    charts,
    examples,
    memory,
    messages,
    panels,
    picker,
    token_view,
    uploads,
    widgets,
)
from tokviz.wording import plural, quote

_OTHERS = ["openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"]
_MOST = 6
_PROGRESS_EVERY = 2_000
_TEXT = "The ferry leaves. Prom odpływa. 船は朝に出ます。"


def others() -> list[str]:
    state = st.session_state
    chosen = state.setdefault("other_tokenizers", list(filter(settings.is_allowed, _OTHERS)))
    return st.multiselect(
        "Compare the sidebar's tokenizer with",
        list(
            dict.fromkeys(
                [*chosen, *picker.other_engines(), *(preset.source for preset in presets())]
            )
        ),
        key="other_tokenizers",
        max_selections=_MOST - 1,
        accept_new_options=True,
        placeholder="Choose presets, or type Hub IDs",
        persist_state="session",
    )


def text_input() -> str:
    return widgets.live_area("Text", "tokenizers_text", _TEXT, 68)


def load_all(names: list[str]) -> list[Tokenizer]:
    """One that fails shows its error, and the others carry on."""
    loaded: list[Tokenizer] = []
    sizes: dict[str, int] = st.session_state.setdefault("tokenizer_sizes", {})

    def check_room(name: str) -> None:
        """If they did not all fit, each edit would load them all again."""
        needed = sum(map(memory.estimate, loaded)) + sizes.get(name, 0)
        if loaded:
            subject = f"With {quote(name, 80)}, the tokenizers' memory"
            settings.CACHE_BYTES.check(needed, subject, "Compare fewer or smaller ones")

    with messages.errors(stop=False):
        loaded.append(picker.tokenizer())
    for name in names:
        if any(name == each.name for each in loaded):
            continue
        with messages.errors(stop=False):
            if name in sizes:
                check_room(name)
            tokenizer = picker.load_named(name)
            sizes[name] = memory.estimate(tokenizer)
            check_room(name)
            loaded.append(tokenizer)
    if not loaded:
        st.stop()
    return list({tokenizer.name: tokenizer for tokenizer in reversed(loaded)}.values())[::-1]


def one_text(tokenizers: list[Tokenizer], text: str) -> None:
    results = []
    for tokenizer in tokenizers:
        with messages.errors(stop=False):
            results.append(cache.tokenize(tokenizer, text, add_special_tokens=False))
    results.sort(key=lambda result: (result.lost_chars, len(result)))
    left, right = st.columns([6, 5], gap="medium")
    with left, st.container(gap="xsmall"):
        for place, result in enumerate(results):
            st.markdown(
                f"**{messages.escape(result.tokenizer.name)}** · "
                f"{plural(len(result), 'token')}{_loss(result)}"
            )
            token_view.draw(
                result,
                key=f"ranked_{place}",
                name=f"Tokens of {result.tokenizer.name}",
                height=200,
                show_ids=False,
            )
    if results and text:
        with right:
            _ranking(results)


def _loss(result: Tokenization) -> str:
    return (
        f" · :red[**loses {plural(result.lost_chars, 'character')}**]" if result.lost_chars else ""
    )


def _ranking(results: list[Tokenization]) -> None:
    text = results[0].text
    names = [result.tokenizer.name.partition("/")[2] or result.tokenizer.name for result in results]
    if len(set(names)) < len(names):
        names = [result.tokenizer.name for result in results]
    table = pd.DataFrame(
        {
            "tokenizer": names,
            "tokens": map(len, results),
            "lost": [each.lost_chars for each in results],
        }
    )
    counts = table["tokens"].where(table["tokens"] > 0)
    table["chars/token"] = (len(text) / counts).round(2)
    table["bytes/token"] = (len(text.encode()) / counts).round(2)
    measure_shown = widgets.choice(
        "Chart", "tokenizers_chart", list(table.columns[1:]), hide_label=True
    )
    labels = [
        f"{name} ({lost:,} lost)" if lost else name
        for name, lost in zip(names, table["lost"], strict=True)
    ]
    charts.bars(
        table.assign(tokenizer=labels),
        "tokenizer",
        measure_shown,
        f"Each tokenizer's {measure_shown}",
        "lost",
    )
    panels.table(table, "The tokenizers, by least loss and then by fewest tokens")
    st.caption(
        "Ranked by loss first: text that is lost costs no tokens. Special tokens are not added."
    )


def corpus(tokenizers: list[Tokenizer]) -> None:
    with st.expander(
        "Your own files", expanded=bool(uploads.kept("corpus_files")), icon=":material/upload_file:"
    ):
        files = uploads.choose("Text, CSV, TSV, JSONL or Parquet", "corpus_files", several=True)
        lines, column = _reading_options(files)
    if files:
        table, notices = cache.for_visitor(
            "corpus_result",
            (tokenizers, files, lines, column),
            lambda: _measure(tokenizers, files, lines, column),
        )
        for notice in notices:
            messages.note(notice)
    else:
        table = measure(tokenizers, examples.PARALLEL.items())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=240):
            baseline = widgets.select("Baseline", "corpus_baseline", list(table["file"].unique()))
        table = with_premium(table, baseline)
        widgets.download_table(ranked(table), "corpus.csv")
        sample = "" if files else " The sample is three sentences, model-translated."
        st.caption(f"Each cell is that file's tokens over the baseline's.{sample}")
    charts.premium_map(table)
    panels.table(ranked(table).round(3), "Each file and tokenizer")


def _reading_options(files: list[uploads.Upload]) -> tuple[bool, str | None]:
    tables = [file for file in files if has_columns(file.name)]
    lines = len(tables) < len(files) and widgets.switch(
        "A document on each line", "corpus_lines", True
    )
    columns = list(
        dict.fromkeys(each for file in tables for each in columns_of(file.open(), file.name))
    )
    if not columns:
        return lines, None
    return lines, widgets.select(
        "Column", "corpus_column", columns, columns.index("text") if "text" in columns else 0
    )


def _measure(
    tokenizers: list[Tokenizer], files: list[uploads.Upload], lines: bool, column: str | None
) -> tuple[pd.DataFrame, list[str]]:
    if len({file.name for file in files}) < len(files):
        raise TokvizError(
            "Two files have the same name. Rename one, so that they can be told apart."
        )
    progress, notices = st.progress(0.0), []

    def texts(number: int, file: uploads.Upload) -> Iterator[str]:
        documents = read_documents(file.open(), file.name, lines=lines, column=column)
        notices.extend(documents.notices)
        done = 0
        for count, text in enumerate(documents.texts):
            done += len(text)
            if count % _PROGRESS_EVERY == 0:
                share = (number + min(done / len(file.data), 1)) / len(files)
                progress.progress(
                    share, messages.sentence(f"{quote(file.name)}: {count:,} documents")
                )
            yield text

    try:
        return measure(
            tokenizers, ((file.name, texts(number, file)) for number, file in enumerate(files))
        ), notices
    finally:
        progress.empty()
