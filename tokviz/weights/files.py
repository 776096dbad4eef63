"""A model's weights as their headers describe them: which tensors embed, and what is damaged."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from tokviz import settings
from tokviz.lazy import cached_property
from tokviz.sources.checkpoint import CONFIG, Checkpoint
from tokviz.sources.gguf.header import Header
from tokviz.sources.names import ADAPTER_WEIGHTS, WEIGHTS, index_of, is_index
from tokviz.sources.source import Source
from tokviz.sources.stored import Stored, UnreadError
from tokviz.weights import headers
from tokviz.weights.tensors import READABLE, Floats, Tensor

NO_WEIGHTS = "there are no weights in safetensors"

INPUT = (
    "embed_tokens|wte|word_embeddings?|shared|tok_embeddings|embed_in|token_embedding|token_embd"
    "|tokens_embed"
)
OUTPUT = "lm_head|embed_out|proj_out|output_projection|^output|^head"

# An adapter saves a table inside the wrappers that it has put around it.
_WRAPPERS = r"(\.(token_adapter|base_layer|modules_to_save|original_module|default))*\.weight$"
_INPUT = re.compile(rf"(^|\.)({INPUT}|(backbone|rwkv|transformer)\.embeddings?){_WRAPPERS}")
_OUTPUT = re.compile(rf"(^|\.)({OUTPUT}){_WRAPPERS}")
_OTHER_MEDIUM = re.compile("vision|visual|image|audio|speech|talker|code_predictor|depth")
_SAMPLE = 4_096  # bytes
_PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")


class Damage(NamedTuple):
    """Why a file will not load, as a clause."""

    file: str
    cause: str
    may_be_meant: bool = False


@dataclass
class Weights:
    tensors: list[Tensor] = field(default_factory=list)
    """Those of the files that were opened."""
    input: Tensor | None = None
    output: Tensor | None = None
    """None if the input's rows serve as the output's too."""
    damage: list[Damage] = field(default_factory=list)
    unopened: int = 0
    """How many shards were not looked at."""
    problem: str = ""
    """Why `input` is None, or else why its values cannot be read."""

    @property
    def tables(self) -> list[Tensor]:
        return [table for table in (self.input, self.output) if table]

    @property
    def size(self) -> int:
        """Of the embeddings, in bytes."""
        return sum(table.size for table in self.tables)

    @property
    def is_shared(self) -> bool:
        """T5 and BART store their table under a name that training never goes through."""
        return module_name(self.input, "") == "shared"

    @property
    def is_remote(self) -> bool:
        return any(table.file.is_remote for table in self.tables)

    @cached_property
    def samples(self) -> dict[Tensor, Floats]:
        """Of the tensors on this disk. On the Hub each would take a request."""
        found = ((tensor, tensor.sample()) for tensor in self.tensors if not tensor.file.is_remote)
        with suppress(UnreadError):
            return {tensor: numbers for tensor, numbers in found if numbers is not None}
        return {}

    def check_readable(self) -> None:
        if self.problem:
            raise UnreadError(self.problem)
        for table in self.tables:
            if table.type not in READABLE:
                raise UnreadError(f"{table.name} has the type {table.type}, which is not read")
            if table.end > table.file.size:
                raise UnreadError(f"{table.file.name} ends before its embeddings do")
        if self.size > (limit := settings.EMBEDDING_BYTES).value:
            raise UnreadError(
                f"the embeddings take {megabytes(self.size)}, which is over the limit of {limit} "
                f"(raise {limit.variable}, or run tokviz on your own computer)"
            )


def module_name(table: Tensor | None, usual: str) -> str:
    """As PEFT knows it. A GGUF has names of its own."""
    parts = table.name.split(".") if table and not table.file.name.endswith(".gguf") else []
    return parts[-2] if parts[1:] else usual


def megabytes(size: int) -> str:
    return f"{max(size / 1e6, 1):,.0f} MB"


def find_weights(
    source: Source, checkpoint: Checkpoint, *, is_adapter: bool = False, every_shard: bool = False
) -> Weights:
    """Of a remote model's shards, only those with embeddings are opened, unless `every_shard`."""
    weights = Weights()
    try:
        if checkpoint.gguf:
            _add_gguf(weights, source, checkpoint.gguf.header)
        else:
            names = [ADAPTER_WEIGHTS] if is_adapter else list(WEIGHTS)
            _add_safetensors(weights, source, names, every_shard)
    except UnreadError as reason:
        weights.problem = str(reason)
        if isinstance(reason, headers.DamagedError):
            weights.damage.append(Damage(reason.file, weights.problem))
    _choose_embeddings(weights, checkpoint.ids(CONFIG, "vocab_size"))
    weights.problem = weights.problem or _why_unfit(weights, checkpoint)
    if checkpoint.setting(CONFIG, "tie_word_embeddings") and _is_stored_twice(weights):
        weights.output = None
    return weights


def _is_stored_twice(weights: Weights) -> bool:
    """A merge can leave two tables different under a config that says they are tied."""
    with suppress(UnreadError):
        ends = [
            table.file.read(max(table.end - _SAMPLE, table.start), min(_SAMPLE, table.size))
            for table in weights.tables
        ]
        return len(ends) == 2 and ends[0] == ends[1]
    return False


def _add_gguf(weights: Weights, source: Source, header: Header) -> None:
    if (file := source.stored(header.name)) is None:
        raise UnreadError(f"{header.name} is no longer there")
    # People cut a large GGUF, to upload its metadata alone.
    may_be_cut = file.size <= settings.TOKENIZER_BYTES.value
    _add(weights, file, headers.in_gguf(file, header), may_be_cut)


def _add_safetensors(weights: Weights, source: Source, names: list[str], every_shard: bool) -> None:
    for name in names:
        if file := source.stored(name) or source.stored(index_of(name)):
            break
    else:
        pickles = ["adapter_model.bin"] if names == [ADAPTER_WEIGHTS] else _PICKLES
        if any(map(source.stored, pickles)):
            raise UnreadError(
                f"{pickles[0]} is a pickle, which tokviz never opens (save it as safetensors)"
            )
        if source.is_whole and source.has_shards():
            index = index_of(names[0])
            raise headers.DamagedError(index, f"there are shards, and no {index} lists them")
        raise UnreadError(NO_WEIGHTS)
    for shard in _shards(weights, source, file, every_shard) if is_index(file.name) else [file]:
        _add(weights, shard, headers.in_safetensors(shard))


def _shards(weights: Weights, source: Source, index: Stored, every_shard: bool) -> Iterator[Stored]:
    shard_of = headers.in_index(index)
    needed = {
        file for name, file in shard_of.items() if _INPUT.search(name) or _OUTPUT.search(name)
    }
    for name in sorted(set(shard_of.values()), key=lambda shard: (shard not in needed, shard)):
        if index.is_remote and not (every_shard or name in needed):
            weights.unopened += 1
        elif file := source.stored(name):
            yield file
        else:
            if source.is_whole:
                weights.damage.append(Damage(index.name, f"the shard {name} is missing"))
            else:
                weights.unopened += 1
            if name in needed:
                weights.problem = f"the shard {name} is not there"


def _add(weights: Weights, file: Stored, tensors: list[Tensor], may_be_cut: bool = False) -> None:
    weights.tensors += tensors
    end = max((tensor.end for tensor in tensors), default=file.size)
    if end > file.size or (end < file.size and file.name.endswith(".safetensors")):
        cause = f"{file.name} has {file.size:,} bytes, and its header says {end:,}"
        weights.damage.append(Damage(file.name, cause, may_be_cut))


def _choose_embeddings(weights: Weights, vocab_size: list[int]) -> None:
    """A multimodal model has several tables of one name, and the text's is not the first."""
    tables = [tensor for tensor in weights.tensors if len(tensor.shape) == 2]

    def likelihood(table: Tensor) -> tuple[bool, bool, int]:
        return table.shape[0] in vocab_size, not _OTHER_MEDIUM.search(table.name), table.shape[0]

    inputs = [tensor for tensor in tables if _INPUT.search(tensor.name)]
    weights.input = max(inputs, key=likelihood, default=None)
    outputs = [tensor for tensor in tables if _OUTPUT.search(tensor.name)]
    if weights.input:
        # A classifier's head may have the name too, with a row for each class.
        fitting = [tensor for tensor in outputs if tensor.shape[0] > weights.input.shape[0] / 2]
        weights.output = max(fitting, key=likelihood, default=None)


def _why_unfit(weights: Weights, checkpoint: Checkpoint) -> str:
    if not checkpoint.gguf:
        return "" if weights.input else "no tensor is named like embeddings"
    if weights.input is None:
        return "this GGUF lists no embeddings"
    is_split = checkpoint.gguf.header.metadata.get("split.count", 1) not in (0, 1)
    return "this GGUF is in parts (merge them)" if is_split and not weights.output else ""
