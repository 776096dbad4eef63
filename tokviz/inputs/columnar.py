"""The rows of Parquet and Arrow files, streamed."""

from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from tokviz.errors import library_errors
from tokviz.inputs.text_files import LFS_POINTER_BYTES, refuse_lfs_pointer

Wanted = Callable[[list[str]], list[str]]
"""Picks the columns that are used. Of the others only the name is kept, and of media no bytes."""

_UNREAD = "(not read)"
_ROWS_AT_ONCE = 256


def parquet_rows(file: BinaryIO, name: str, wanted: Wanted | None) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet

    damaged = f"{name} cannot be read as Parquet", "Save it again."
    with library_errors(*damaged):
        refuse_lfs_pointer(file.read(LFS_POINTER_BYTES), name)
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        names, leaves = parquet.schema_arrow.names, list(parquet.schema)
        paths = (
            None
            if wanted is None
            else [path for each in wanted(names) for path in _paths(each, leaves)]
        )
        has_bytes = any(
            _is_bytes(each) and (paths is None or each.path in paths) for each in leaves
        )
        batches = parquet.iter_batches(
            8 if has_bytes else _ROWS_AT_ONCE, columns=paths, use_threads=False
        )
    return _rows(batches, names, damaged)


def _is_bytes(leaf: Any) -> bool:
    return bool(leaf.physical_type == "BYTE_ARRAY" and leaf.logical_type.type == "NONE")


def _paths(column: str, leaves: list[Any]) -> list[str]:
    """An image is its bytes and its path, and the path is enough to count it."""
    own = [each for each in leaves if each.path == column or each.path.startswith(f"{column}.")]
    paths = [each.path for each in own]
    heavy = {f"{each.removesuffix('.path')}.bytes" for each in paths if each.endswith(".path")}
    return [each for each in paths if each not in heavy] if heavy & set(paths) else [column]


def arrow_rows(file: BinaryIO, name: str, wanted: Wanted | None) -> Iterator[dict[str, Any]]:
    import pyarrow.ipc

    damaged = f"{name} cannot be read as Arrow", "Save it again."
    with library_errors(*damaged):
        start = file.read(LFS_POINTER_BYTES)
        refuse_lfs_pointer(start, name)
        file.seek(0)
        if start.startswith(b"ARROW1"):
            reader = pyarrow.ipc.open_file(file)
            whole = map(reader.get_batch, range(reader.num_record_batches))
        else:  # as the datasets library writes it
            whole = reader = pyarrow.ipc.open_stream(file)
    names = reader.schema.names
    kept = wanted(names) if wanted else names
    batches = (
        each.select(kept).slice(at, _ROWS_AT_ONCE)
        for each in whole
        for at in range(0, len(each), _ROWS_AT_ONCE)
    )
    return _rows(batches, names, damaged)


def _rows(
    batches: Iterator[Any], names: list[str], damaged: tuple[str, str]
) -> Iterator[dict[str, Any]]:
    blank = dict.fromkeys(names, _UNREAD)
    while True:
        with library_errors(*damaged):
            if (batch := next(batches, None)) is None:
                return
            listed = batch.to_pylist()
        yield from (blank | row for row in listed)


def metadata_of(file: BinaryIO, name: str) -> dict[bytes, bytes]:
    import pyarrow.ipc
    import pyarrow.parquet

    is_parquet = name.lower().endswith(".parquet")
    schema = (
        pyarrow.parquet.read_schema(file) if is_parquet else pyarrow.ipc.open_stream(file).schema
    )
    return dict(schema.metadata or {})
