"""The rules for a model's weights."""

from collections.abc import Iterator
from functools import partial

from tokviz.findings import Fault, NotChecked, RuleSet
from tokviz.findings.edits import Edit
from tokviz.models.model import Model
from tokviz.models.needed_tokens import needed_tokens, new_tokens, stop_tokens
from tokviz.models.rules import in_file, named, to_edit
from tokviz.sources.checkpoint import ADAPTER, CONFIG
from tokviz.sources.gguf.vocabulary import PREFIX
from tokviz.sources.stored import UnreadError
from tokviz.weights import untrained
from tokviz.weights.adapter import NO_ROWS, TrainedRows, chosen_rows, trained_rows
from tokviz.weights.files import NO_WEIGHTS, Weights
from tokviz.weights.reference import token_count
from tokviz.weights.scan import RuinedError
from tokviz.wording import plural

RULES: RuleSet[Model] = RuleSet("A model's weights", "These come with the rules for a model.")

_EXTRA_INPUT_ROWS = {"mllama": 8, "moshi": 1}


@RULES.rule(
    "will-not-load",
    only_if=lambda model: any(
        each.problem != NO_WEIGHTS for each in filter(None, [model.adapter, model.weights])
    ),
    headline="The model will not load",
    note_if="a GGUF is small enough to have been cut on purpose, or an adapter trains each of its "
    "new rows by `trainable_token_indices`",
    cause="A file is not as long as its header says, a part is missing, `vocab_size` is not "
    "the embeddings' number of rows, an adapter has another number than its base, or a GGUF with "
    "a BPE vocabulary has no merges.",
    fix="Fetch or convert the file again, correct `vocab_size`, or resize the base.",
)
def will_not_load(model: Model) -> Iterator[Fault]:
    gguf, weights = model.checkpoint.gguf, model.weights
    if gguf and gguf.model == "gpt2" and not gguf.setting("merges", list):
        message = "It has no merges, so llama.cpp refuses it. Convert it again with a current one."
        yield in_file(gguf.header.name, f"{PREFIX}merges", message)
    for each in filter(None, [model.adapter, weights]):
        yield from _damage(each)
    yield from _wrong_vocab_size(model)
    yield from _missing_head(model)
    yield from _unlike_its_base(model)
    for each in filter(None, [model.adapter, weights]):
        if not (each.tensors or each.damage):
            reason = f"Whether the weights load: {each.problem}."
            raise NotChecked(reason, ran_in_part=bool(gguf))
    if weights.unopened:
        reason = f"Whether the shards are whole: {weights.unopened:,} of them were not looked at."
        raise NotChecked(reason, ran_in_part=True)


def _damage(weights: Weights) -> Iterator[Fault]:
    for file, cause, may_be_meant in weights.damage[:3]:
        unless = "Unless you cut it on purpose, copy or download" if may_be_meant else None
        message = f"It cannot be loaded: {cause}. {unless or 'Save, copy or download'} it again."
        yield in_file(file, None, message, is_note=may_be_meant)


def _wrong_vocab_size(model: Model) -> Iterator[Fault]:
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
        message = (
            f"{output.name} has {output.shape[0]:,} rows and {table.name} has {rows:,}, so loading "
            "fails with a size mismatch. Run resize_token_embeddings, and save the model again."
        )
        yield in_file(output.file.name, None, message)
    elif rows != size:
        problem = (
            f"It says {size:,}, and {table.name} has {table.shape[0]:,} rows, so loading fails "
            "with a size mismatch."
        )
        yield to_edit(
            problem, Edit(CONFIG, "text_config.vocab_size" if inner_size else "vocab_size", rows)
        )


def _missing_head(model: Model) -> Iterator[Fault]:
    weights, setting = model.weights, partial(model.checkpoint.setting, CONFIG)
    is_untied = setting("tie_word_embeddings") is False
    if not (weights.input and is_untied and "CausalLM" in str(setting("architectures"))):
        return
    alike = [each for each in weights.tensors if each.shape[:1] == weights.input.shape[:1]]
    if not (alike[1:] or weights.output or weights.problem or weights.unopened or weights.damage):
        message = (
            "The embeddings are not tied, and no output table is saved, so loading makes a random "
            "one. Save the whole model again, with its lm_head."
        )
        yield in_file(weights.input.file.name, None, message)


def _unlike_its_base(model: Model) -> Iterator[Fault]:
    own, base = model.adapter_rows, model.stored_rows
    if own and base and own.size != base.size:
        message = (
            f"The adapter has {own.size:,} rows and its base {base.size:,}, so "
            "PeftModel.from_pretrained fails on the base as it is. Run "
            f"“base.resize_token_embeddings({own.size})” first."
        )
        new = range(base.size, min(own.size, token_count(model.tokenizer)))
        chosen = set(chosen_rows(model.checkpoint.config(ADAPTER)))
        yield in_file(own.file, None, message, is_note=bool(new) and chosen.issuperset(new))


@RULES.rule(
    "rows-without-tokens",
    only_if=lambda model: model.base and not (model.checkpoint.gguf or model.tokenizer_from),
    headline="The model was resized, and its tokenizer was not saved",
    note_if="the table may only have been padded to a round size",
    cause="The embeddings have more rows than the base's, and the tokenizer has no new token. The "
    "tokens that were added for training are split again.",
    fix="Save the tokenizer that was used in training beside the model.",
)
def rows_without_tokens(model: Model) -> Iterator[Fault]:
    own, base = model.rows, model.base and model.base.rows()
    if not (own and base and model.base):
        raise NotChecked("Whether the model was resized: its size or its base's is not known.")
    size = token_count(model.tokenizer)
    if own.size > base.size >= size and size == token_count(model.base.tokenizer()):
        message = (
            f"The embeddings have {plural(own.size - base.size, 'row')} more than the base's, and "
            "the tokenizer is as large as the base's, so no text reaches those rows. If tokens "
            "were added for training, save that tokenizer here."
        )
        is_padded = any(own.size == base.size + -base.size % 2**power for power in range(3, 11))
        yield in_file(own.file, None, message, is_note=is_padded)


def _needs_tokens(model: Model) -> object:
    tokenizer = model.tokenizer
    if model.generates or tokenizer.chat_templates:
        return True
    try:
        return new_tokens(model)
    except NotChecked:
        return True


@RULES.rule(
    "untrained-token",
    only_if=_needs_tokens,
    headline="A token was never trained",
    note_if="only a tool call or a spare stop token needs it, or the model only reads it and has "
    "learnt to",
    cause="The template writes the token, generation stops on it, or it was added since the base. "
    "Its row in the embeddings is almost zero, has near twins or is still the mean of all rows, "
    "and no adapter trains it.",
    fix="Train the embeddings too, or start from a model that knows the token.",
)
def untrained_token(model: Model) -> Iterator[Fault]:
    try:
        embeddings = model.embeddings
    except RuinedError as reason:
        message = f"The weights are ruined: {reason}. Use an earlier checkpoint, or copy it again."
        yield in_file(model.loaded_weights.tables[0].file.name, None, message)
        return
    except UnreadError as reason:
        yield from _new_and_frozen(model)
        raise NotChecked(f"Whether the tokens that it needs were trained: {reason}.") from reason
    rows, stops = model.rows.size if model.rows else 0, stop_tokens(model)
    uses = [use for use in needed_tokens(model) if 0 <= use.id < rows]
    found = untrained.untrained(embeddings, model.tokenizer, uses, _trained(model), stops)
    for group in untrained.by_harm(found):
        message = f"{untrained.what_happens(model.tokenizer, group, stops)} {_fix(model)}"
        file = ADAPTER if model.adapter else model.weights.tables[0].file.name
        yield in_file(file, None, message, is_note=not group[0].is_harmful)


def _trained(model: Model) -> TrainedRows:
    if model.adapter is None:
        return NO_ROWS
    if not model.adapter.tensors:
        raise NotChecked(f"Which rows the adapter trains: {model.adapter.problem}.")
    config = model.checkpoint.config(ADAPTER)
    return trained_rows(config, model.adapter, model.weights)


def _new_and_frozen(model: Model) -> Iterator[Fault]:
    """A row that the base does not have cannot have been trained there."""
    own, base = model.adapter_rows, model.stored_rows
    if not (own and base):
        return
    trained = _trained(model)
    frozen = [
        use.id
        for use in needed_tokens(model)
        if use.is_certain
        and base.size <= use.id < own.size
        and use.id not in trained.output
        and (use.is_written or use.id not in trained.input)
    ]
    if frozen:
        message = f"The adapter leaves the new rows of {named(model, frozen)} frozen. {_fix(model)}"
        yield in_file(ADAPTER, None, message)


def _fix(model: Model) -> str:
    fix = untrained.how_to_train(model.weights)
    return f"{fix} Then convert it again." if model.checkpoint.gguf else fix
