"""Token IDs from whatever a terminal printed. The text is parsed, never evaluated."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import regex  # before Python 3.11.5, `re` misreads a possessive group, and took 3.5 for 3

from tokviz import settings
from tokviz.errors import TokvizError, check_type
from tokviz.wording import line_and_column, listing, quote

_DEEPEST = 16
_CLOSERS = {"[": "]", "(": ")", "{": "}", "<": ">"}
_ID_NAMES = ("input_ids", "token_ids", "labels")
_WRAPPED_VALUE = ("numpy", "data")
_OTHER_COLUMN = regex.compile(
    r"cu_seq_lens|max_length_|num_items|_logps|margin|pixel_|_grid_|image_|input_(features|values)"
    r"|perm_mask|target_mapping|_positions|^KL_|^loss$"
)
# Beside a list with such a name, a field is read only if its own name says that it belongs.
_NAMED_IDS = regex.compile(r"""(?:ids|\btokens)['"]? ?[=:] ?[^\s\[,]{0,40}\[""", regex.IGNORECASE)
_BELONGS = regex.compile(
    r"(ids|^tokens|labels?|masks?|seq_lengths|seq_idx|(chosen|rejected|prompt|completion|response"
    r"|input|output|target|sequence|generated)s?)$",
    regex.IGNORECASE,
)
_TRUTH = {"True": 1, "true": 1, "False": 0, "false": 0}
_FRACTION = regex.compile(r"[-−]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")

SCORES = "labels with fractions"
"""The name of the empty row that stands for them, as in regression."""

_GAP = r"[\s,;，；、\ufeff]"
_NUMBER = r"[-−]?\d{1,18}+(?:\.0?+)?+(?![\w.-])"
_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_GROUP = r"[(\[<](?:[^()\[\]<>]|[(\[][^()\[\]]*+[)\]])*+[)\]>]"
_METADATA = "device|dtype|shape|size|requires_grad|grad_fn|layout|weak_type"
_WRAPPER = r"tensor|[A-Za-z]*Tensor|(?:nd|as|Device)?[aA]rray|u?int\d\d?|list|dict|Batch\w+"
_PROMPT = r"(?:>>>|In ?\[\d+\]:)"
_BATCH_KEY = r"\b\w*(?:_ids|_masks?|[Ll]abels?|_lengths)\b"
_WORD = regex.compile(
    "|".join(
        f"(?P<{kind}>{pattern})"
        for kind, pattern in {
            "gap": rf"{_GAP}+|```(?:[A-Za-z]+[\w-]*(?=\r?\n))?|`|Out ?\[\d+\]:|torch\.Size{_GROUP}",
            "prefix": r"\[(?:rank|default) ?\d+\]:?",
            "full_stop": r"(?<=[\])}])\.(?=[ \t\r]*+(?:\n|\Z))",
            "command": rf"{_PROMPT} *+(?!(?:{_WRAPPER})\()[A-Za-z_][^\n=]*+(?=\n)",
            "prompt": _PROMPT,
            "numbers": rf"{_NUMBER}(?:{_GAP}++{_NUMBER})*+",
            "metadata": rf"(?:{_METADATA}) ?[=:] ?(?:[\w.:]++|{_STRING}|{_GROUP})++",
            "wrapper": rf"(?:\w++\.)*+(?:{_WRAPPER})\(|<tf\.\w+:?",
            "name": rf"(?:{_STRING}|[^\W\d][\w.]*+(?: [^\W\d]\w*+)??) *+[=:]",
            "printed_name": rf"{_BATCH_KEY} ",
            "other_value": rf"{_STRING}|(?:None|null|[Tt]rue|[Ff]alse)\b",
            "open": r"[\[({]",
            "close": r"[\])}>]",
            "stray": r"[^\s,;\[\](){}]+",
        }.items()
    )
)
# In a line of a log, the IDs begin at a dict, at their name, or at an array after a colon.
_PAYLOAD = regex.compile(
    r"""\{\s*['"]"""
    r"|\b(?i:(?:(?:input|label|attention|position|token) )?\w*(?:ids|masks?|labels?)) *[=:]"
    rf"|(?P<array>\b(?:\w++\.)*+(?:{_WRAPPER})\(|<tf\.|\[[\s\[]*+{_NUMBER}(?![:/]))"
)
_LEAD = regex.compile("(?P<lead>.+)")
_LONGEST_LEAD = 500
_TIME = regex.compile(r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?")
_TWO_NUMBERS = regex.compile(rf"(?<![\w./-])[-−]?\d++{_GAP}++[-−]?\d++(?![\w/-])")
_EACH_NUMBER = regex.compile(r"(?<![.\d])-?\d+")


@dataclass
class Row:
    name: str | None
    ids: list[int] = field(default_factory=list)


@dataclass
class _Bracket:
    opening: regex.Match[str] | None
    name: str | None


class PrintedIds(NamedTuple):
    rows: list[Row]
    notice: str | None
    """Which words of a log, and which fields, were skipped."""


def parse_ids(text: str) -> list[Row]:
    """Every row of IDs in the text, with the name that it was printed under.

    >>> parse_ids("labels=tensor([[-100, 7]], device='cuda:0')")
    [Row(name='labels', ids=[-100, 7])]
    """
    return read_ids(text).rows


def read_ids(text: str) -> PrintedIds:
    check_type(text, str, "The input", "Give the printed IDs as one str")
    settings.ID_TEXT.check(len(text), "The input", "Paste fewer IDs")
    _refuse_too_many(text)
    rows: list[Row] = []
    brackets = [_Bracket(None, None)]
    name: str | None = None
    row: Row | None = None  # the one that the next number joins
    previous = None
    leads, skipped = [], list[str]()
    has_named_ids = _NAMED_IDS.search(text) is not None
    for word in _words(text, lambda: len(brackets) == 1):
        kind = word.lastgroup
        if kind in ("gap", "metadata", "prefix", "prompt", "full_stop"):
            continue
        is_foreign = has_named_ids and name is not None and not _BELONGS.search(name.split(".")[-1])
        is_other = is_foreign or is_other_column(name or "")
        if kind in ("numbers", "stray") and is_other:
            skipped += [name] if name and not is_other_column(name) else []
        elif kind == "stray" and name in ("label", "labels") and _is_a_score(word):
            rows.append(Row(SCORES))
        elif word[0] in _TRUTH and (name or "").endswith(("mask", "masks", "label")):
            if row is None:
                rows.append(row := Row(name))
            row.ids.append(_TRUTH[word[0]])
        elif kind in ("command", "lead"):  # what it asks for names what it prints
            leads += [word[0].strip()] if kind == "lead" else []
            asked = regex.findall(_BATCH_KEY, word[0])
            name, row = (asked[0] if len(asked) == 1 else None), None
        elif kind == "numbers":
            if row is None:
                rows.append(row := Row(name))
            row.ids += map(int, _EACH_NUMBER.findall(word[0].replace("−", "-")))
        elif kind in ("name", "printed_name"):
            label = word[0][:-1].strip().strip("'\"")
            if label not in _WRAPPED_VALUE or len(brackets) == 1:
                name, row = label, None
        elif kind in ("open", "wrapper"):
            if len(brackets) > _DEEPEST:
                raise _refusal(word, f"is nested over {_DEEPEST} deep", "Paste a list or a batch.")
            brackets.append(_Bracket(word, name))
            # A wrapper leaves the row open, so that [tensor(1), tensor(2)] is one row.
            row = row if kind == "wrapper" else None
        elif kind == "close":
            opening = _closed_by(word, brackets.pop())
            if opening is previous and word[0] == "]" and not is_other:
                rows.append(Row(name))
            row = row if opening.lastgroup == "wrapper" else None
            name = brackets[-1].name
        elif kind == "stray" or name is None:
            raise _stray(word)
        elif name.endswith(_ID_NAMES) and word[0][0] in "'\"":
            raise _refusal(word, "is in quotes", "Remove them, so that the IDs are numbers.")
        previous = word
    if unclosed := brackets[-1].opening:
        raise _refusal(unclosed, "is never closed", "The paste may be cut short: copy all of it.")
    if not rows and previous is not None and regex.search(r"\w", text):
        raise TokvizError("The input holds no IDs. Paste whole numbers, such as [15496, 995].")
    settings.IDS.check(sum(len(row.ids) for row in rows), "The input", "Paste fewer IDs")
    notices = [
        f"Skipped as {what}: {listing((quote(item, 120) for item in items), most)}."
        for what, items, most in (("the words of a log", leads, 2), ("no IDs", skipped, 6))
        if items
    ]
    return PrintedIds(rows, " ".join(notices) or None)


def _refuse_too_many(text: str) -> None:
    """Before the slow parsing. With a name in the text, some numbers may be no IDs."""
    if len(text) > 2 * settings.IDS.value and ":" not in text and "=" not in text:
        codes = np.frombuffer(f" {text}".encode(errors="replace"), np.uint8)
        is_gap = (codes <= ord("-")) | (codes == ord("["))
        starts = is_gap[:-1] & (codes[1:] >= ord("0")) & (codes[1:] <= ord("9"))
        settings.IDS.check(int(np.count_nonzero(starts)), "The input", "Paste fewer IDs")


def is_other_column(name: str) -> bool:
    """Whether collators put it beside the IDs, and it says nothing of them."""
    return _OTHER_COLUMN.search(name) is not None


def _is_a_score(word: regex.Match[str]) -> bool:
    """Labels may have fractions only in a batch that has IDs too."""
    return bool(_FRACTION.fullmatch(word[0])) and "input_ids" in word.string


def _words(text: str, is_outside_brackets: Callable[[], bool]) -> Iterator[regex.Match[str]]:
    at, starts_line = 0, True
    while word := _WORD.match(text, at):
        if word.lastgroup == "gap":
            starts_line = starts_line or "\n" in word[0]
        elif starts_line:
            word = (is_outside_brackets() and _lead(text, at)) or word
            starts_line = False
        yield word
        at = word.end()


def _lead(text: str, start: int) -> regex.Match[str] | None:
    """What a log writes before the IDs, such as `12:00:01 INFO Sample 3 of the training set:`.

    It holds no list and no two numbers in a row, as those may be IDs.
    """
    line = text[start : start + _LONGEST_LEAD].partition("\n")[0]
    payload = _PAYLOAD.search(line)
    if payload is None:
        return None
    lead = line[: payload.start()]
    if payload["array"] and not lead.rstrip().endswith((":", "=")):
        return None
    is_prose = any(
        word.lastgroup == "stray" and word.start() < len(lead) for word in _WORD.finditer(line)
    )
    if not is_prose or _TWO_NUMBERS.search(_TIME.sub("time", lead)):
        return None
    return _LEAD.match(text, start, start + len(lead))


def _closed_by(closing: regex.Match[str], bracket: _Bracket) -> regex.Match[str]:
    opening = bracket.opening
    if opening is None or _CLOSERS["<" if opening[0][0] == "<" else opening[0][-1]] != closing[0]:
        raise _refusal(closing, "closes no bracket", "Remove it, or copy from the start.")
    return opening


def _stray(word: regex.Match[str]) -> TokvizError:
    if "..." in word[0] or "…" in word[0]:
        fix = "Print it whole, with print(ids.tolist())."
        return _refusal(word, "shows that the array was cut short", fix)
    if regex.fullmatch(r"[-−]?\d+", word[0]):
        return _refusal(word, "is too long for an ID", "Put spaces or commas between the IDs.")
    if _FRACTION.fullmatch(word[0]):
        return _refusal(word, "is not a whole number", "Paste token IDs, not scores or weights.")
    return _refusal(
        word, "is not an ID", "Remove it, so that only whole numbers and brackets stay."
    )


def _refusal(word: regex.Match[str], fault: str, fix: str) -> TokvizError:
    where = line_and_column(word.string, word.start())
    return TokvizError(f"{quote(word[0])} at {where} {fault}. {fix}")
