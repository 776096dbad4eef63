"""A copy of a GGUF with other metadata. Its tensors stay byte for byte."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tokviz.errors import TokvizError


def write_gguf(original: Path, metadata: Mapping[str, Any], copy: Path) -> None:
    import gguf

    try:
        reader = gguf.GGUFReader(original)
    except (ValueError, IndexError, KeyError) as error:
        raise TokvizError(
            f"{original.name} is cut short or damaged. Give the whole file."
        ) from error
    writer = gguf.GGUFWriter(copy, str(metadata.get("general.architecture", "")))
    writer.data_alignment = int(reader.alignment)
    writer.kv_data[0].clear()  # it has put the architecture first
    kinds = gguf.GGUFValueType
    usual = {
        bool: [kinds.BOOL],
        int: [kinds.UINT32],
        float: [kinds.FLOAT32],
        str: [kinds.STRING],
        np.ndarray: [kinds.ARRAY, kinds.INT32],
    }
    for key, value in metadata.items():
        kind, *inner = reader.fields[key].types if key in reader.fields else usual[type(value)]
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        if plain != []:  # the package writes no empty list
            writer.add_key_value(key, plain, kind, sub_type=inner[0] if inner else None)
    for tensor in reader.tensors:
        writer.add_tensor_info(
            tensor.name,
            tensor.data.shape,
            tensor.data.dtype,
            tensor.data.nbytes,
            tensor.tensor_type,
        )
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in reader.tensors:
            writer.write_tensor_data(tensor.data)
    finally:
        writer.close()
