"""The rules for a model's weights."""

from collections.abc import Iterator
from functools import partial

from tokviz.findings import Fault, Faults, NotChecked, RuleSet
from tokviz.findings.edits import Edit
from tokviz.models import settings_changes
from tokviz.models.model import Model
from tokviz.models.rules import in_file
from tokviz.sources.checkpoint import ADAPTER, CONFIG
from tokviz.sources.gguf.vocabulary import PREFIX
from tokviz.weights import integrity
from tokviz.weights.adapter import KEEP_THE_TIE, TWO_COPIES, chosen_rows, trains_two_copies
from tokviz.weights.files import NO_WEIGHTS
from tokviz.weights.integrity import Flaw, layers_of
from tokviz.weights.reference import token_count
from tokviz.wording import plural

RULES = RuleSet("model", "A model's weights", "These come with the rules for a model.")

_EXTRA_INPUT_ROWS = {"mllama": 8, "moshi": 1}


@RULES.rule(
    "will-not-load",
    only_if=lambda model: any(
        part.problem != NO_WEIGHTS for part in filter(None, [model.adapter, model.weights])
    ),
    headline="The model will not load as it was trained",
    note_if="a GGUF is small enough to have been cut on purpose, an adapter trains each of its new "
    "rows by `trainable_token_indices` or has learnt nothing, or a setting was changed",
    cause="A file is cut or missing. Tensors are missing, misnamed, empty or NaN, or do not fit "
    "the config or the base. A setting of the base is lost. A tied table was trained as two. Or a "
    "GGUF with a BPE vocabulary has no merges.",
    fix="Save or convert it again, or make the edit that the finding gives.",
)
def will_not_load(model: Model) -> Faults:
    gguf, weights = model.checkpoint.gguf, model.weights
    if gguf and gguf.model == "gpt2" and not gguf.setting("merges", list):
        problem = "It has no merges, so llama.cpp refuses it."
        yield in_file(
            gguf.header.name, f"{PREFIX}merges", problem, "Convert it again with a current one."
        )
    if model.base and gguf:
        yield from settings_changes.in_a_gguf(gguf, model.base.checkpoint)
    elif model.base and layers_of(weights.tensors) and CONFIG in model.base.checkpoint.files:
        configs = (files.config(CONFIG) for files in (model.checkpoint, model.base.checkpoint))
        yield from settings_changes.in_a_config(*configs)
    parts = list(filter(None, [model.adapter, weights]))
    for file, cause, may_be_meant in (damage for part in parts for damage in part.damage[:3]):
        fix = (
            f"{'Unless you cut it on purpose,' if may_be_meant else 'Save,'} copy or download it "
            "again."
        )
        yield in_file(file, None, f"It cannot be loaded: {cause}.", fix, is_note=may_be_meant)
    yield from _wrong_vocab_size(model)
    yield from _missing_head(model)
    yield from _unlike_its_base(model)
    yield from _untied(model)
    for tensor, problem, fix, is_harmless in _flaws(model):
        yield in_file(tensor.file.name, None, problem, fix, is_note=is_harmless)
    if unread := [part.problem for part in parts if not (part.tensors or part.damage)]:
        reason = NotChecked(f"Whether the weights load: {unread[0]}.")
        if not gguf:
            raise reason
        yield reason
    elif weights.unopened:
        yield NotChecked(
            f"Whether the shards are whole: {weights.unopened:,} of them were not looked at."
        )


def _flaws(model: Model) -> Iterator[Flaw]:
    own, checkpoint = model.adapter or model.weights, model.checkpoint
    if not own.tensors or own.damage:
        return
    if flaws := list(integrity.in_the_names(own.tensors, is_adapter=bool(model.adapter))):
        yield from flaws
        return
    # untrained-token reads all of the embeddings.
    yield from integrity.in_the_numbers(
        {t: s for t, s in own.samples.items() if t not in own.tables}
    )
    if model.adapter:
        yield from integrity.in_an_adapter(own.tensors, checkpoint.config(ADAPTER), own.samples)
    elif not (own.unopened or own.problem) and layers_of(own.tensors):
        yield from _against_the_base(model) or integrity.in_the_layers(
            own.tensors, _layer_count(model)
        )


def _layer_count(model: Model) -> int | None:
    if gguf := model.checkpoint.gguf:
        metadata = gguf.header.metadata
        count = metadata.get(f"{metadata.get('general.architecture')}.block_count")
        return count if isinstance(count, int) else None
    counts = [
        n
        for key in ("num_hidden_layers", "n_layer", "n_layers")
        for n in model.checkpoint.ids(CONFIG, key)
    ]
    return counts[0] if counts else None


def _against_the_base(model: Model) -> list[Flaw]:
    """A quantizer replaces tensors, and a base of another size lends only its tokenizer."""
    if model.base is None or model.checkpoint.gguf or not (theirs := model.base.weights()).tensors:
        return []
    base_files = model.base.checkpoint

    def is_the_same(key: str) -> bool:
        return bool(model.checkpoint.setting(CONFIG, key) == base_files.setting(CONFIG, key))

    if not all(map(is_the_same, ("quantization_config", "hidden_size", "num_hidden_layers"))):
        return []
    ours, base = (
        {tensor: side.samples.get(tensor) for tensor in side.tensors}
        for side in (model.weights, theirs)
    )
    return list(
        integrity.against_the_base(ours, base, has_the_same_head=is_the_same("architectures"))
    )


def _untied(model: Model) -> Faults:
    """A program that keeps the tie keeps only the input's table. Every T5 is saved as tied."""
    weights, is_tied = model.weights, model.checkpoint.setting(CONFIG, "tie_word_embeddings")
    if model.adapter and weights.input and not (weights.output or weights.is_shared):
        if trains_two_copies(model.checkpoint.config(ADAPTER)):
            yield in_file(ADAPTER, "modules_to_save", TWO_COPIES, KEEP_THE_TIE)
    elif (
        is_tied
        and model.tokenizer.is_causal
        and weights.input
        and weights.output
        and weights.input.shape == weights.output.shape
    ):
        problem = (
            "It says that the embeddings are tied, and two different tables are saved. A program "
            "that keeps the tie loses the trained head."
        )
        yield Fault.to_edit(problem, Edit(CONFIG, "tie_word_embeddings", False))


def _wrong_vocab_size(model: Model) -> Faults:
    checkpoint, table = model.checkpoint, model.weights.input
    sizes, config = checkpoint.ids(CONFIG, "vocab_size"), checkpoint.config(CONFIG)
    # Remote code may pad the table in any way.
    if not (table and sizes) or "auto_map" in config:
        return
    inner = config.get("text_config")
    inner_size = inner.get("vocab_size") if isinstance(inner, dict) else None
    size = inner_size if isinstance(inner_size, int) else sizes[0]
    extra = _EXTRA_INPUT_ROWS.get(str(config.get("model_type")).partition("_")[0], 0)
    rows, output = table.shape[0] - extra, model.weights.output
    if output and output.shape[0] not in (size, rows):
        problem = (
            f"{output.name} has {output.shape[0]:,} rows and {table.name} has {rows:,}, so loading "
            "fails with a size mismatch."
        )
        yield in_file(
            output.file.name,
            None,
            problem,
            "Run resize_token_embeddings, and save the model again.",
        )
    elif rows != size:
        problem = (
            f"It says {size:,}, and {table.name} has {table.shape[0]:,} rows, so loading fails "
            "with a size mismatch."
        )
        yield Fault.to_edit(
            problem, Edit(CONFIG, "text_config.vocab_size" if inner_size else "vocab_size", rows)
        )


def _missing_head(model: Model) -> Faults:
    weights, setting = model.weights, partial(model.checkpoint.setting, CONFIG)
    is_untied = setting("tie_word_embeddings") is False
    if not (weights.input and is_untied and "CausalLM" in str(setting("architectures"))):
        return
    alike = [tensor for tensor in weights.tensors if tensor.shape[:1] == weights.input.shape[:1]]
    if not (alike[1:] or weights.output or weights.problem or weights.unopened or weights.damage):
        problem = (
            "The embeddings are not tied, and no output table is saved, so loading makes a random "
            "one."
        )
        yield in_file(
            weights.input.file.name, None, problem, "Save the whole model again, with its lm_head."
        )


def _unlike_its_base(model: Model) -> Faults:
    own, base = model.adapter_rows, model.stored_rows
    if own and base and own.size != base.size:
        problem = (
            f"The adapter has {own.size:,} rows and its base {base.size:,}, so "
            "PeftModel.from_pretrained fails on the base as it is."
        )
        fix = f"Run “base.resize_token_embeddings({own.size})” first."
        new = range(base.size, min(own.size, token_count(model.tokenizer)))
        chosen = set(chosen_rows(model.checkpoint.config(ADAPTER)))
        yield in_file(own.file, None, problem, fix, is_note=bool(new) and chosen.issuperset(new))


@RULES.rule(
    "rows-without-tokens",
    only_if=lambda model: model.base and not (model.checkpoint.gguf or model.tokenizer_from),
    headline="The model was resized, and its tokenizer was not saved",
    note_if="the table may only have been padded to a round size",
    cause="The embeddings have more rows than the base's, and the tokenizer has no new token. The "
    "tokens that were added for training are split again.",
    fix="If tokens were added for training, save that tokenizer beside the model.",
)
def rows_without_tokens(model: Model) -> Faults:
    own, base = model.rows, model.base and model.base.rows()
    if not (own and base and model.base):
        raise NotChecked("Whether the model was resized: its size or its base's is not known.")
    size = token_count(model.tokenizer)
    if own.size > base.size >= size and size == token_count(model.base.tokenizer()):
        problem = (
            f"The embeddings have {plural(own.size - base.size, 'row')} more than the base's, and "
            "the tokenizer is as large as the base's, so no text reaches those rows."
        )
        is_padded = any(own.size == base.size + -base.size % 2**power for power in range(3, 11))
        yield in_file(own.file, None, problem, is_note=is_padded)
