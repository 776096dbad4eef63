"""The rows of Parquet and Arrow files, streamed.

Both can hold one long value once, and refer to it from many rows. So a file's size says nothing of
its rows' sizes, and those are worked out before a row is decoded.
"""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np

from tokviz import settings
from tokviz.chunking import chunks
from tokviz.core.characters import Ints
from tokviz.errors import TokvizError, library_errors
from tokviz.inputs.text_files import LFS_POINTER_BYTES, refuse_lfs_pointer

Wanted = Callable[[list[str]], list[str]]
"""Picks the columns that are used. Of the others only the name is kept, and of media no bytes."""
Cells = Iterator[dict[str, Any] | TokvizError]

_UNREAD = "(not read)"
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 1_024, 4_000_000
_BYTES_OF_A_VALUE = 8
_MOST_SHRINKING = 8
# A compressed buffer starts with its real size, and then with the mark of Zstandard or LZ4.
_COMPRESSED_BUFFER = re.compile(rb"(?s)(.{5})\0\0\0(?:\(\xb5/\xfd|\x04\"M\x18)")


def parquet_rows(file: BinaryIO, name: str, wanted: Wanted | None) -> Cells:
    import pyarrow.parquet

    with library_errors(f"{name} cannot be read as Parquet", "Save it again."):
        refuse_lfs_pointer(file.read(LFS_POINTER_BYTES), name)
        parquet = pyarrow.parquet.ParquetFile(file)
    names, paths = parquet.schema_arrow.names, [leaf.path for leaf in parquet.schema]
    if wanted:
        paths = [path for column in wanted(names) for path in _used_paths(column, paths)]
    groups = range(parquet.num_row_groups)
    batches = (
        batch for group in groups for batch in _batches(file, name, parquet.metadata, group, paths)
    )
    return _rows(batches, names, name, "Parquet")


def _used_paths(column: str, paths: list[str]) -> list[str]:
    """An image is its bytes and its path, and the path is enough to count it."""
    own = [path for path in paths if path == column or path.startswith(f"{column}.")]
    heavy = {f"{path.removesuffix('.path')}.bytes" for path in own if path.endswith(".path")}
    return [path for path in own if path not in heavy]


def _batches(file: BinaryIO, name: str, metadata: Any, group: int, paths: list[str]) -> Any:
    """A small column stays coded, to be measured. A large one is judged by its longest entry."""
    from pyarrow.parquet import ParquetFile

    def read(rows: int, columns: list[str], coded: list[str]) -> Any:
        options = {"buffer_size": 2**20, "pre_buffer": False, "read_dictionary": coded}
        parquet = ParquetFile(file, metadata=metadata, **options)
        return parquet.iter_batches(rows, [group], columns, use_threads=False)

    about, stored, expanded, coded = metadata.row_group(group), 0, 0, []
    for index, column in enumerate(map(about.column, range(about.num_columns))):
        if (path := column.path_in_schema) not in paths:
            continue
        stored += column.total_uncompressed_size + _BYTES_OF_A_VALUE * column.num_values
        _check_unpacked_size(stored, name)
        if column.physical_type == "FIXED_LEN_BYTE_ARRAY":
            expanded += column.num_values * metadata.schema.column(index).length
        elif "DELTA_BYTE_ARRAY" in column.encodings:  # each value may repeat the one before
            expanded += column.num_values * column.total_uncompressed_size
        elif not column.has_dictionary_page or column.physical_type != "BYTE_ARRAY":
            continue
        elif column.total_uncompressed_size <= _BYTES_AT_ONCE:
            coded.append(path)
        else:
            expanded += column.num_values * _longest_entry(next(read(1, [path], [path]))[0])
    rows = _BYTES_AT_ONCE * about.num_rows // max(stored + expanded, 1)
    _check_unpacked_size((stored + expanded) // max(about.num_rows, 1), name)
    return read(min(max(rows, 1), 8 * _ROWS_AT_ONCE), paths, coded)


def _check_unpacked_size(size: int, name: str) -> None:
    if settings.is_on_server():
        subject = f"{name} unpacks to {size / 1e6:,.0f} MB at once. An eighth of that"
        settings.FILE_BYTES.check(size // _MOST_SHRINKING, subject, "Split it")


def _longest_entry(array: Any) -> int:
    if hasattr(array, "dictionary"):
        return int(_sizes(array.dictionary).max(initial=0))
    if hasattr(array, "values"):
        return _longest_entry(array.values)
    return max(map(_longest_entry, array.flatten())) if array.type.num_fields else 0


def _sizes(array: Any) -> Ints:
    """About how many bytes each value takes, once it is decoded."""
    import pyarrow as pa
    import pyarrow.compute as pc

    sizes: Any
    match array:
        case pa.ExtensionArray():
            sizes = _sizes(array.storage)
        case pa.DictionaryArray():
            entries = np.append(_sizes(array.dictionary), 0)
            sizes = entries[array.indices.cast("int64").fill_null(-1).to_numpy()]
        case pa.StructArray():
            sizes = sum(map(_sizes, array.flatten()), np.zeros(len(array), np.int64))
        case pa.ListArray() | pa.LargeListArray():
            bounds = array.offsets.to_numpy()
            totals = np.append(0, np.cumsum(_sizes(array.values[bounds[0] : bounds[-1]])))
            sizes = np.diff(totals[bounds - bounds[0]])
        case pa.StringViewArray() | pa.BinaryViewArray():  # 16 bytes each, led by the length
            lengths = np.frombuffer(array.buffers()[1], np.uint32)[::4]
            sizes = lengths[array.offset : array.offset + len(array)]
        case pa.StringArray() | pa.LargeStringArray() | pa.BinaryArray() | pa.LargeBinaryArray():
            sizes = pc.binary_length(array).fill_null(0).to_numpy()
        case _:
            sizes = np.full(len(array), array.nbytes // max(len(array), 1))
    return np.asarray(sizes, np.int64) + _BYTES_OF_A_VALUE


def _open_arrow(file: BinaryIO, name: str) -> tuple[Any, Iterator[Any]]:
    import pyarrow.ipc

    start = file.read(LFS_POINTER_BYTES)
    refuse_lfs_pointer(start, name)
    file.seek(0)
    if start.startswith(b"ARROW1"):
        reader = pyarrow.ipc.open_file(file)
        return reader.schema, map(reader.get_batch, range(reader.num_record_batches))
    reader = pyarrow.ipc.open_stream(file)  # as the datasets library writes it
    return reader.schema, iter(reader)


def arrow_rows(file: BinaryIO, name: str, wanted: Wanted | None) -> Cells:
    if settings.is_on_server():
        buffers = _COMPRESSED_BUFFER.findall(file.read())
        _check_unpacked_size(sum(int.from_bytes(size, "little") for size in buffers), name)
        file.seek(0)
    with library_errors(f"{name} cannot be read as Arrow", "Save it again."):
        schema, batches = _open_arrow(file, name)
    kept = wanted(schema.names) if wanted else schema.names
    return _rows((batch.select(kept) for batch in batches), schema.names, name, "Arrow")


def _rows(batches: Iterator[Any], names: list[str], name: str, kind: str) -> Cells:
    blank, parts = dict.fromkeys(names, _UNREAD), _small_parts(batches, name)
    while True:
        with library_errors(f"{name} cannot be read as {kind}", "Save it again."):
            if (part := next(parts, None)) is None:
                return
        yield from [part] if isinstance(part, TokvizError) else (blank | row for row in part)


def _small_parts(batches: Iterator[Any], name: str) -> Iterator[list[Any] | TokvizError]:
    limit = settings.FILE_BYTES
    most = limit.value if settings.is_on_server() else sys.maxsize
    for whole in batches:
        for start in range(0, len(whole), _ROWS_AT_ONCE):
            batch = _with_whole_times(whole.slice(start, _ROWS_AT_ONCE))
            sizes = sum(map(_sizes, batch.columns), np.zeros(len(batch), np.int64)).tolist()
            for rows in chunks(range(len(batch)), sizes.__getitem__, min(_BYTES_AT_ONCE, most)):
                is_oversized = sizes[rows[-1]] > most  # such a row ends its chunk
                yield batch.slice(rows[0], len(rows) - is_oversized).to_pylist()
                if is_oversized:
                    yield limit.refusal(f"This row of {name}", "Split it")


def _with_whole_times(batch: Any) -> Any:
    """Python's time has no nanoseconds, so those stay numbers."""
    for index, field in enumerate(batch.schema):
        if str(field.type) == "time64[ns]":
            batch = batch.set_column(index, field.name, batch[index].cast("int64"))
    return batch


def schema_of(file: BinaryIO, name: str) -> Any:
    import pyarrow.parquet

    if name.lower().endswith(".parquet"):
        return pyarrow.parquet.read_schema(file)
    return _open_arrow(file, name)[0]
