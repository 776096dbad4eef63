"""Writing the rows of a dataset that raise no warning."""

import json
import os
import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokviz.datasets.rows import BAD_ROW
from tokviz.datasets.summary import Summary
from tokviz.errors import TokvizError, check_type
from tokviz.fixes.output import check_apart, replacing
from tokviz.inputs.rows import Row
from tokviz.wording import listing, plural

FORMS = ("messages", "ids")

_ROWS_AT_ONCE = 1_000
_NO_MASK = "no loss mask"


@dataclass
class KeptRows:
    name: str
    form: str | None
    ignored: Collection[str]
    write: Callable[[Row], object]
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
        self.write(Row(row.where, row.converted) if self.form else source)

    def _reasons_to_drop(self, row: Summary) -> set[str]:
        if row.error:
            return {BAD_ROW}
        cured = ["trainer-differs"] if self.form else []
        codes = {each.code for each in row.findings if each.level == "warning"}
        lacks_mask = self.form == "ids" and row.trained is None
        return codes - {*self.ignored, *cured} | ({_NO_MASK} if lacks_mask else set())

    @property
    def summary(self) -> str:
        kept = f"Kept {plural(self.kept, 'row')} in {self.name}, and dropped {self.dropped:,}"
        why = listing((f"{count:,} with {code}" for code, count in self.reasons.most_common()), 12)
        return f"{kept}: {why}." if why else f"{kept}."


@contextmanager
def keeping(
    file: str | os.PathLike[str] | None,
    form: str | None,
    inputs: Sequence[str],
    ignored: Collection[str] = (),
) -> Iterator[KeptRows | None]:
    """Yields None if there is no `file`. Rows from one Parquet file keep its types."""
    check_type(file, str | os.PathLike | None, "keep", "Give the path of the file to write")
    if file is None:
        if form:
            raise TokvizError("There is a form to keep the rows in, and no file. Give one to keep.")
        yield None
        return
    name, like = os.fspath(file), inputs[0] if len(inputs) == 1 else None
    check_apart([name], inputs)
    if form not in (None, *FORMS):
        raise TokvizError(f'keep_as is {form!r}. Give "messages" or "ids".')
    suffix = Path(name).suffix.lower()
    if name == "-" or suffix in (".csv", ".tsv", ".gz", ".zst", ".bz2", ".xz", ".arrow"):
        raise TokvizError(f"{name} is no name for the kept rows. End it in .jsonl or .parquet.")
    with replacing(name) as path:
        writer = (
            _parquet(path, None if form else like) if suffix == ".parquet" else _json_lines(path)
        )
        with writer as write:
            yield KeptRows(name, form, ignored, write)


@contextmanager
def _json_lines(path: Path) -> Iterator[Callable[[Row], object]]:
    def line(row: Row) -> str:
        if row.text and "\n" not in row.text.strip():
            return row.text.strip()
        try:
            return json.dumps(row.cells, ensure_ascii=False)
        except TypeError as error:
            raise TokvizError(f"In {row.where}: {error}. Keep the rows as .parquet.") from error

    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        yield lambda row: file.write(f"{line(row)}\n")


def _tools_in(value: Any) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if key in ("arguments", "tools") and isinstance(item, dict | list):
            yield json.dumps(item, sort_keys=True, default=str)
        elif isinstance(item, dict | list):
            yield from _tools_in(item)


@contextmanager
def _parquet(path: Path, like: str | None) -> Iterator[Callable[[Row], object]]:
    """A later row may have a column that the first lack, so all are set aside until the end."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    count = 0

    def batches() -> Iterator[list[Any]]:
        spool.seek(0)
        for first in range(0, count, _ROWS_AT_ONCE):
            yield [pickle.load(spool) for _ in range(min(_ROWS_AT_ONCE, count - first))]

    def write(row: Row) -> None:
        nonlocal count
        count += 1
        pickle.dump(row.cells if isinstance(row.cells, dict) else {"messages": row.cells}, spool)

    with tempfile.TemporaryFile(dir=path.parent) as spool:
        yield write
        try:
            if like and like.lower().endswith(".parquet"):
                schema = pq.read_schema(like)
            else:
                schemas = [pa.schema(pa.array(each).type) for each in batches()] or [pa.schema([])]
                schema = pa.unify_schemas(schemas, promote_options="permissive")
            with pq.ParquetWriter(path, schema) as file:
                for each in batches():
                    file.write_table(table := pa.Table.from_pylist(each, schema))
                    if (given := list(_tools_in(each))) and given != list(
                        _tools_in(table.to_pylist())
                    ):
                        raise pa.ArrowInvalid("it would add nulls to the tools or their arguments")
        except (
            pa.ArrowInvalid,
            pa.ArrowTypeError,
            pa.ArrowNotImplementedError,
            OverflowError,
        ) as error:
            raise TokvizError(
                f"These rows fit no Parquet schema ({error}). Keep them as .jsonl."
            ) from error
