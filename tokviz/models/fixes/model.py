"""`fix_model`: make the safe edits, and check the result."""

import difflib
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tokviz.core.view import Checked
from tokviz.errors import TokvizError, check_type
from tokviz.findings import Report
from tokviz.findings.edits import Edit
from tokviz.models.check import ModelCheck, check_source
from tokviz.models.fixes.editing import Edited
from tokviz.models.fixes.saving import save
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.resolve import resolve
from tokviz.sources.source import Source
from tokviz.wording import listing, plural, quote

_MOST_ROUNDS = 8


@dataclass(frozen=True, repr=False)
class Fixed(Checked):
    """The check of the result, with the edits that led to it."""

    edits: list[Edit]
    before: Checkpoint
    after: Checkpoint
    report: Report

    @property
    def files(self) -> dict[str, bytes]:
        """Those that have changed. A GGUF is not among them."""
        files = self.after.files.items()
        return {name: data for name, data in files if data != self.before.files[name]}

    @property
    def diff(self) -> str:
        before, after = (dict(_as_lines(checkpoint)) for checkpoint in (self.before, self.after))
        lines = (
            line
            for name in after
            for line in difflib.unified_diff(
                before[name], after[name], f"a/{name}", f"b/{name}", lineterm=""
            )
        )
        return "\n".join(lines)


def _as_lines(checkpoint: Checkpoint) -> Iterator[tuple[str, list[str]]]:
    for name, data in checkpoint.files.items():
        if name.endswith(("config.json", "map.json", "template.json", ".jinja")):
            yield name, data.decode(errors="replace").splitlines()
    if gguf := checkpoint.gguf:
        lines = []
        for key, value in gguf.header.metadata.items():
            if key.endswith("token_type") and isinstance(value, np.ndarray):
                marked = np.flatnonzero(np.isin(value[: len(gguf.tokens)], (3, 4))).tolist()
                lines += [f"{key}[{at}] = {value[at]}  {gguf.tokens[at]!r}" for at in marked]
            elif isinstance(value, list | np.ndarray):
                lines.append(f"{key} = {plural(len(value), 'item')}")
            else:
                lines += f"{key} = {value}".splitlines()
        yield gguf.header.name, lines


def fixed(
    source: Source, check: Callable[[Source], ModelCheck], ignored: Collection[str] = ()
) -> Fixed:
    """One edit can bring another fault to light, so the result is checked until none is left."""
    before, edits = source.read(), list[Edit]()
    edited = Edited(source, before, edits)
    result = check(edited)
    for _ in range(_MOST_ROUNDS):
        offered = (
            finding.edit
            for finding in result.report.without(ignored).outcomes.findings
            if finding.edit and finding.edit.is_safe
        )
        new = {
            (edit.file, edit.key): edit
            for edit in offered
            if edit not in edits and (before.gguf or edit.file in before.files)
        }
        if not new:
            break
        edits += new.values()
        edited = Edited(source, before, edits)
        result = check(edited)
    subject = f"{result.report.subject}, after {plural(len(edits), 'edit')}"
    return Fixed(
        edits,
        before,
        edited.read(),
        replace(result.report, subject=subject) if edits else result.report,
    )


def fix_model(
    source: Any, folder: str | os.PathLike[str] | None = None, *, base: Any = None
) -> Fixed:
    """Make each edit for which one answer is right. Without `folder`, nothing is written.

    If `folder` is the model's own, each file that changes is kept beside it, ending in `.bak`.
    """
    check_type(folder, str | os.PathLike | None, "The folder", "Give its path")
    return fix_source(resolve(source), folder, None if base is None else resolve(base))


def fix_source(
    found: Source,
    folder: str | os.PathLike[str] | None,
    base: Source | None,
    ignored: Collection[str] = (),
) -> Fixed:
    """The edits for the `ignored` codes are not made."""
    result = fixed(found, lambda edited: check_source(edited, base), ignored)
    if not (result.before.files or result.before.gguf):
        raise TokvizError(f"{found.name} has no files to fix. Save it in a folder, and give that.")
    gguf = result.after.gguf if result.edits else None
    if folder is None:
        return result
    left_out = save(found, result.files, gguf, os.fspath(folder))
    notice = f"Not copied, as no part of the model: {listing(map(quote, left_out), 12)}."
    saved = Path(folder, Path(result.after.gguf.header.name).name if result.after.gguf else "")
    subject = result.report.subject.replace(found.name, str(saved), 1)
    notices = [*result.notices, *[notice] * bool(left_out)]
    return replace(result, report=replace(result.report, subject=subject, notices=notices))
