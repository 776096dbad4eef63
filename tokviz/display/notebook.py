"""A view as a few lines of text, or as static HTML, with no script and no style sheet.

Colours are tints over the notebook's own background and under its own text colour, so they read
in light and dark.
"""

from html import escape
from itertools import islice

from tokviz.core.kinds import Kind
from tokviz.core.view import Entry, Picture, Tone, View
from tokviz.display.markdown import with_spaces_shown
from tokviz.display.stretches import COLOURS, SCALE, SCALE_COLOUR, Stretch, stretches
from tokviz.wording import clipped, plural, visible

_MOST_STRETCHES = 2_000
_MOST_PICTURES = 8
_MOST_FINDINGS = 12
_LONGEST_STRETCH = 1_000

_TEXT = "font:13px/24px monospace;white-space:pre-wrap;overflow-wrap:anywhere"
_KINDS = {
    Kind.SPECIAL: "font-weight:bold;outline:1px solid",
    Kind.INSERTED: "font-style:italic;outline:1px dashed",
    Kind.ADDED: "font-weight:bold;border-bottom:2px solid",
    Kind.UNKNOWN: "outline:2px dotted #e5484d",
    Kind.INVALID: "outline:2px dotted #e5484d",
}


def as_text(view: View) -> str:
    """The headline, and a line for each kind of finding."""
    kinds = dict.fromkeys(
        f"{found.level}: {found.headline} ({found.code})" for found, _ in view.entries
    )
    gaps = "; ".join(gap.partition(":")[0] for gap in view.gaps)  # see `NotChecked`
    lines = [*kinds, *view.notices, *view.lines, *[f"Not checked: {gaps}"] * bool(gaps)]
    first = ": ".join(filter(None, [view.headline, view.preview]))
    return "\n  ".join(map(visible, [first, *lines]))


def as_html(view: View) -> str:
    shown = view.pictures[:_MOST_PICTURES]
    parts = [
        _line(view.headline, "font-weight:bold"),
        *map(_line, [*view.notices, *view.remarks, view.totals]),
        *(_picture(picture, _MOST_STRETCHES // len(shown)) for picture in shown),
        _more(len(view.pictures) - _MOST_PICTURES, "more row"),
        *map(_entry, view.entries[:_MOST_FINDINGS]),
        _more(len(view.entries) - _MOST_FINDINGS, "more finding"),
    ]
    # These classes keep MathJax from typesetting what stands between two dollar signs.
    return f'<div class="tokviz tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _text(text: str) -> str:
    """JupyterLab looks for formulas in the HTML's own text, so a dollar sign stands apart."""
    return escape(text).replace("$", "<span>$</span>")


def _line(text: str, style: str = "") -> str:
    return f'<div style="margin:4px 0;{style}">{_text(visible(text))}</div>' if text else ""


def _more(count: int, noun: str) -> str:
    return (
        _line(f"… and {plural(count, noun)}, not shown.", "font-style:italic") if count > 0 else ""
    )


def _fill(tone: Tone) -> str:
    if tone in SCALE:
        share, line = SCALE[tone]
        return f"background:{SCALE_COLOUR}{round(255 * share):02x};border-bottom:{line}"
    return f"background:{COLOURS[tone]}{'26' if tone == Tone.GREY else '4d'}"


def _picture(picture: Picture, most: int) -> str:
    shading = picture.shading
    used = shading.shown_legend if shading else []
    legend = [
        f'<span style="{_fill(tone)};padding:0 4px;margin-right:4px">{_text(name)}</span>'
        for name, tone in used[:12]
    ]
    shown = list(islice(stretches(picture), most))
    left_out = len(picture.tokens) - sum(len(stretch.ids) for stretch in shown)

    return (
        f'<div style="margin:6px 0;padding:6px 10px;border:1px solid #8886;border-radius:6px">'
        f'<div style="font-size:12px"><b>{_text(picture.title)}</b> {"".join(legend)}</div>'
        f'<div style="{_TEXT}">{"".join(map(_stretch, shown))}</div>'
        f"{_more(left_out, 'more token')}</div>"
    )


def _stretch(stretch: Stretch) -> str:
    styles = [
        _KINDS.get(stretch.kind, ""),
        "text-decoration:line-through #e5484d" if stretch.is_lost else "",
    ]
    if stretch.tone is not None:
        styles.append(f"{_fill(stretch.tone)};margin-left:1.5px")
    known = [str(token) for token in stretch.ids[:20] if token is not None]
    ids = f"ID {', '.join(known)}" if known else ""
    title = escape(" · ".join(filter(None, [ids, stretch.group, stretch.details])))
    text = _text(clipped(stretch.text, _LONGEST_STRETCH))
    if stretch.ids:
        text = text.replace("\n", "↵\n")
    count = f'<sup style="font-size:9px">{len(stretch.ids)}</sup>' if len(stretch.ids) > 1 else ""
    count += (
        f'<sub style="font-size:9px">{_text(visible(stretch.tag))}</sub>' if stretch.tag else ""
    )
    return f'<span title="{title}" style="{";".join(filter(None, styles))}">{text}{count}</span>'


def _entry(entry: Entry) -> str:
    finding, where = entry
    tone, sign = (Tone.AMBER, "⚠") if finding.level == "warning" else (Tone.BLUE, "ⓘ")
    lines = [
        _line(f"{sign} {finding.headline}", "font-weight:bold"),
        _line(with_spaces_shown(finding.problem)),
        _line(with_spaces_shown(f"Fix: {finding.fix}")),
        _line(with_spaces_shown(f"{finding.code} · {where}"), "font-size:smaller"),
    ]
    style = f"margin:4px 0;padding:2px 10px;background:{COLOURS[tone]}26"
    return f'<div style="{style}">{"".join(lines)}</div>'
