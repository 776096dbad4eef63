"""Writing the rows of a dataset that raise no warning."""

import json
import os
import pickle
import re
import tempfile
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from tokviz.checks.audit.reading import Dataset
from tokviz.checks.audit.summary import Summary
from tokviz.chunking import chunks
from tokviz.errors import TokvizError, check_type
from tokviz.examples.rules.records import bad_row
from tokviz.inputs.rows import Row
from tokviz.outputs import Outputs
from tokviz.wording import listing, plural

Write = Callable[[Row, Any], None]
"""It takes a row, and its cells after a conversion, if there was one."""

FORMS = ("messages", "ids")

_BYTES_AT_ONCE = 16_000_000
_LABEL_NAMES = re.compile(r'"names": \[.*?\]')
_NO_MASK = "no loss mask"


@dataclass
class KeptRows:
    name: str
    form: str | None
    ignored: Collection[str]
    write: Write
    kept: int = 0
    dropped: int = 0
    reasons: Counter[str] = field(default_factory=Counter)

    def __getstate__(self) -> dict[str, object]:
        """Its counts outlive the open file."""
        return vars(self) | {"write": None}

    def add(self, source: Row, row: Summary) -> None:
        if reasons := self._reasons_to_drop(row):
            self.dropped += 1
            self.reasons.update(reasons)
            return
        self.kept += 1
        self.write(source, row.converted)

    def _reasons_to_drop(self, row: Summary) -> set[str]:
        if row.error:
            return {bad_row.code}
        cured = ["trainer-differs"] if self.form else []
        codes = {finding.code for finding in row.warnings} - {*self.ignored, *cured}
        return codes | ({_NO_MASK} if self.form and row.converted is None else set())

    @property
    def summary(self) -> str:
        kept = f"Kept {plural(self.kept, 'row')} in {self.name}, and dropped {self.dropped:,}"
        why = listing((f"{count:,} with {code}" for code, count in self.reasons.most_common()), 12)
        return f"{kept}: {why}." if why else f"{kept}."


@contextmanager
def keeping(
    outputs: Outputs,
    file: str | os.PathLike[str] | None,
    form: str | None,
    dataset: Dataset,
    ignored: Collection[str] = (),
) -> Iterator[KeptRows | None]:
    """Yields None if there is no `file`."""
    check_type(file, str | os.PathLike | None, "keep", "Give the path of the file to write")
    if file is None:
        if form:
            raise TokvizError("There is a form to keep the rows in, and no file. Give one to keep.")
        yield None
        return
    if form not in (None, *FORMS):
        raise TokvizError(f'keep_as is {form!r}. Give "messages" or "ids".')
    name = os.fspath(file)
    path, suffix = outputs.file(name), Path(name).suffix.lower()
    if name == "-" or suffix not in ("", ".jsonl", ".ndjson", ".json", ".parquet"):
        raise TokvizError(
            f"{name} is no name for the kept rows. End it in .jsonl, .json or .parquet."
        )
    if suffix == ".parquet":
        writer = _parquet(path, dataset.schemas)
    else:
        writer = _json(path, is_array=suffix == ".json")
    with writer as write:
        yield KeptRows(name, form, ignored, write)


@contextmanager
def _json(path: Path, *, is_array: bool) -> Iterator[Write]:
    separators = chain([""], repeat(",")) if is_array else repeat("")

    def write(row: Row, converted: Any) -> None:
        line = row.text.strip()
        if converted is not None or not line or "\n" in line:
            try:
                line = json.dumps(row.cells if converted is None else converted, ensure_ascii=False)
            except TypeError as error:
                raise TokvizError(f"In {row.where}: {error}. Keep the rows as .parquet.") from error
        file.write(f"{next(separators)}\n{line}" if is_array else f"{line}\n")

    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.write("[" if is_array else "")
        yield write
        file.write("\n]\n" if is_array else "")


def _tools_in(value: Any) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if key in ("arguments", "tools") and isinstance(item, dict | list):
            yield json.dumps(item, sort_keys=True, default=str)
        elif isinstance(item, dict | list):
            yield from _tools_in(item)


def _check_label_names(schemas: Sequence[Any]) -> None:
    features = (
        str((schema.metadata or {}).get(b"huggingface")) for schema in filter(None, schemas)
    )
    if len({names for text in features if (names := tuple(_LABEL_NAMES.findall(text)))}) > 1:
        raise TokvizError("These files give their labels different names. Keep each one apart.")


@contextmanager
def _parquet(path: Path, schemas: Sequence[Any]) -> Iterator[Write]:
    """A later row may have a column that the first lack, so all are set aside until the end.

    A column keeps the type that it has in `schemas`, unless a conversion has changed it.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    sizes, names, changed = array("q"), dict[str, None](), set[str]()

    def batches() -> Iterator[list[Any]]:
        spool.seek(0)
        for batch in chunks(sizes, int, _BYTES_AT_ONCE):
            yield [pickle.load(spool) for _ in batch]

    def write(row: Row, converted: Any) -> None:
        given = row.cells if isinstance(row.cells, dict) else {"messages": row.cells}
        cells = given if converted is None else converted
        if converted is not None:
            changed.update(key for key in cells if key not in given or given[key] != cells[key])
        names.update(dict.fromkeys(cells))
        sizes.append(spool.write(pickle.dumps(cells)))

    def unified(parts: Sequence[Any]) -> Any:
        return pa.unify_schemas([*parts, pa.schema([])], promote_options="permissive")

    def schema() -> Any:
        given = unified([schema for schema in schemas if schema is not None])
        _check_label_names(schemas)
        known = {field.name: field for field in given if field.name not in changed}
        # The rows of a file that has no schema may need wider types.
        is_mixed = any(schema is None for schema in schemas)
        others = [name for name in names if is_mixed or name not in known]
        found = unified(
            [
                pa.table({name: [row.get(name) for row in batch] for name in others}).schema
                for batch in (batches() if others else ())
            ]
        )
        whole = unified([pa.schema(known.values()), found])
        fields = [whole.field(name) for name in names or known]
        is_same = [field.name for field in fields] == given.names
        metadata = {k: v for k, v in (given.metadata or {}).items() if is_same or k != b"pandas"}
        return pa.schema(fields, metadata)

    with tempfile.TemporaryFile(dir=path.parent) as spool:
        yield write
        try:
            with pq.ParquetWriter(path, schema()) as file:
                for batch in batches():
                    file.write_table(table := pa.Table.from_pylist(batch, file.schema))
                    if (tools := list(_tools_in(batch))) and tools != list(
                        _tools_in(table.to_pylist())
                    ):
                        raise pa.ArrowInvalid("it would add nulls to the tools or their arguments")
        except (pa.ArrowException, OverflowError, UnicodeError, TypeError) as error:
            raise TokvizError(
                f"These rows fit no Parquet schema ({error}). Keep them as .jsonl."
            ) from error
