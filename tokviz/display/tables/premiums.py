"""The heat map of what each file costs against a baseline."""

import numpy as np
import pandas as pd

from tokviz.display.labels import short_names

_MUCH_HARM = 0.02
_PREMIUMS = (1, 2, 6)
_GREEN_AMBER_RED = ((213, 240, 222), (251, 227, 161), (242, 154, 142))
_GREY = "#d3d5dc"


def heat_map(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cells, with a row for each file and a column for each tokenizer, and their CSS."""
    names, files = list(table["tokenizer"].unique()), list(table["file"].unique())
    cells = table.assign(label=table.apply(_label, axis=1), style=table.apply(_style, axis=1))
    labels, styles = (
        cells.pivot(index="file", columns="tokenizer", values=values)
        .loc[files, names]
        .set_axis(short_names(names), axis=1)
        for values in ("label", "style")
    )
    return labels, styles


def _shares(row: "pd.Series[float]") -> dict[str, float]:
    characters = row["characters"] or 1
    return {"lost": row["lost_chars"] / characters, "changed": row["changed_chars"] / characters}


def _label(row: "pd.Series[float]") -> str:
    premium = "no text" if np.isnan(row["premium"]) else f"{row['premium']:.2f}×"
    harms = [
        f"{share:.0%} {name}" if share >= 0.01 else f"<1% {name}"
        for name, share in _shares(row).items()
        if share
    ]
    return " · ".join([premium, *harms])


def _style(row: "pd.Series[float]") -> str:
    """A cell that loses or changes much of its text has no colour, as its count means little."""
    fill = _GREY
    if sum(_shares(row).values()) <= _MUCH_HARM and not np.isnan(row["premium"]):
        channels = zip(*_GREEN_AMBER_RED, strict=True)
        levels = (int(np.interp(row["premium"], _PREMIUMS, channel)) for channel in channels)
        fill = f"#{bytes(levels).hex()}"
    return f"background-color: {fill}; color: #0b0d17"
