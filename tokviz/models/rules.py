"""The rules for a model's IDs. A false alarm costs more than a miss."""

from tokviz.chat import stops
from tokviz.core import rules as text_rules
from tokviz.core.media import MEDIA, PLACEHOLDER
from tokviz.core.model_kind import ModelKind
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import Fault, Faults, NotChecked, Place, RuleSet
from tokviz.findings.edits import Edit
from tokviz.models import token_files
from tokviz.models.gguf_edits import pre_tokenizer_edit
from tokviz.models.model import Model
from tokviz.sources.checkpoint import ADAPTER, CONFIG, GENERATION
from tokviz.sources.gguf.vocabulary import ID_KEYS, PREFIX
from tokviz.weights.files import NO_WEIGHTS
from tokviz.weights.reference import is_reserved, token_count
from tokviz.wording import listing, plural, quote

RULES = RuleSet(
    "model", "A model", "These come from the Check a model page, `check_model` and `tokviz check`."
)

_TOKENIZER_CONFIG, _MAP = "tokenizer_config.json", "special_tokens_map.json"
_FROM_THE_BASE = "Give the checkpoint that it was converted from as the base, for the right value."


def in_file(
    file: str, key: str | None, problem: str, fix: str = "", *, is_note: bool = False
) -> Fault:
    return Fault(problem, Place.in_file(file, key), fix, is_note)


def _to_override(problem: str, edit: Edit) -> Fault:
    """llama.cpp can also be told at its start."""
    flag = f"--override-kv {edit.key}={type(edit.value).__name__}:{edit.value}"
    fix = f"{edit.sentence} Run tokviz fix for that, or llama.cpp with “{flag}”."
    return Fault.to_edit(problem, edit)._replace(fix=fix)


def named(model: Model, ids: list[int], most: int = 4) -> str:
    pieces = ((model.tokenizer.piece(token), token) for token in ids)
    spelled = (f"{quote(piece)} ({token})" if piece else str(token) for piece, token in pieces)
    return listing(spelled, most) or "no token"


def _may_chat(model: Model) -> bool:
    """A guess that the model writes no text is not enough to leave a rule out in silence."""
    tokenizer = model.tokenizer
    has_replies = model.generates and tokenizer.chat_templates
    return bool(tokenizer.is_causal or has_replies or not tokenizer.declared_kind)


@RULES.rule(
    "never-stops",
    only_if=_may_chat,
    headline="The model will not stop",
    cause="The token that ends a reply in the template is not one on which generation stops.",
    fix="Add its ID to `eos_token_id` in `generation_config.json`. In a GGUF, make it the EOT "
    "token.",
)
def never_stops(model: Model) -> Faults:
    file, stop_ids = model.checkpoint.stop_file, model.checkpoint.stop_ids
    if file is None:
        raise NotChecked(model.why_no_stop_file)
    if not model.tokenizer.chat_templates:
        raise NotChecked("Whether a reply ends in a stop token: there is no chat template.")
    if (ending := stops.reply_ending(model.known_exchange)) is None:
        raise NotChecked("Whether a reply ends in a stop token: its end cannot be found.")
    if not set(stop_ids).isdisjoint(ending):
        return
    if not ending:
        problem = (
            "The template ends a reply with no special token, and no program stops on plain text."
        )
        fix = "Write “{{ eos_token }}” after each reply, or make its end marker a special token."
        yield in_file(model.template_file, "chat_template", problem, fix)
        return
    ends = f"only on {named(model, stop_ids)}" if stop_ids else "on no token"
    problem = f"A reply ends with {named(model, ending[:1])}, but"
    if gguf := model.checkpoint.gguf:
        free = [role for role in ("eot", "eom") if role not in gguf.declared_ids]
        edit = Edit(file, f"{PREFIX}{[*free, 'eot'][0]}_token_id", ending[0], is_safe=bool(free))
        yield _to_override(f"{problem} llama.cpp stops {ends}.", edit)
        return
    if model.adapter:
        problem += f" its base stops {ends}, and no file of an adapter can change that."
        fix = (
            f"Set “model.generation_config.eos_token_id = {[*stop_ids, ending[0]]}” after loading "
            "it, and before you save the merged model. Then check that."
        )
        yield in_file(ADAPTER, None, problem, fix)
        return
    is_eos = model.tokenizer.role_ids.get("eos_token") in ending
    vllm = "does stop, as that is the tokenizer's EOS" if is_eos else "does not stop either"
    yield Fault.to_edit(
        f"{problem} transformers' generate stops {ends}. vLLM {vllm}. "
        "For llama.cpp, check the GGUF.",
        Edit(file, "eos_token_id", [*stop_ids, ending[0]]),
    )


@RULES.rule(
    "special-ids-disagree",
    headline="The files disagree on a special token",
    cause="The files name different BOS, EOS or padding tokens where that changes what the model "
    "sees or when it stops, or they name an ID that does not exist. Or the tokenizer does not put "
    "around a text what its config or its kind of model needs.",
    fix="Make the edit that the finding gives.",
)
def special_ids_disagree(model: Model) -> Faults:
    if gguf := model.checkpoint.gguf:
        for role, token_id in gguf.declared_ids.items():
            if not 0 <= token_id < len(gguf.tokens):
                problem = (
                    f"The ID {token_id} is outside the {len(gguf.tokens):,} tokens, so llama.cpp "
                    "ignores it."
                )
                key = PREFIX + ID_KEYS[role]
                right = model.base.tokenizer().role_ids.get(f"{role}_token") if model.base else None
                if right is not None and right < len(gguf.tokens):
                    yield Fault.to_edit(problem, Edit(gguf.header.name, key, right))
                else:
                    yield in_file(gguf.header.name, key, problem, _FROM_THE_BASE)
        return
    for role, token in model.tokenizer.roles.items():
        if role not in model.tokenizer.role_ids:
            problem = f"The vocabulary has no {quote(token)}."
            yield in_file(_TOKENIZER_CONFIG, role, problem, "Add it, or name a token that it has.")
    yield from token_files.around_a_text(model.tokenizer, model.checkpoint)
    for role in ("bos", "eos", "pad"):
        right, faults = _in_tokenizer_files(model, f"{role}_token")
        yield from faults
        is_settled = all(fault.edit and fault.edit.is_safe for fault in faults)
        for file in (CONFIG, GENERATION):
            yield from _in_a_config(model, file, role, right, is_settled)
    if model.checkpoint.stop_file is None and (
        model.generates or not model.tokenizer.declared_kind
    ):
        if not model.checkpoint.files:
            raise NotChecked(model.why_no_stop_file)
        yield NotChecked(model.why_no_stop_file)


def _in_a_config(model: Model, file: str, role: str, right: int | None, is_settled: bool) -> Faults:
    key = f"{role}_token_id"
    ids = model.checkpoint.ids(file, key)
    if not (harm := _harm(model, file, role, ids, right)):
        return
    valid = [token for token in ids if _exist(model, [token])]
    fixed = [*valid, right] if role == "eos" and valid and right is not None else right
    own = named(model, [] if right is None else [right])
    problem = f"{file} has {named(model, ids)}, and the tokenizer has {own}. {harm}"
    if model.adapter:
        yield in_file(
            file, key, problem, f"Set “model.{file[:-5]}.{key} = {fixed}” after loading it."
        )
        return
    # RoBERTa counts its positions from the pad ID, so a trained one needs the old.
    is_safe = is_settled and not (role == "pad" and valid and "Roberta" in _heads(model))
    is_nested = model.checkpoint.config(file).get(key) is None
    yield Fault.to_edit(
        problem, Edit(file, f"text_config.{key}" if is_nested else key, fixed, is_safe=is_safe)
    )


def _in_tokenizer_files(model: Model, role: str) -> tuple[int | None, list[Fault]]:
    """The right ID for a role, and a fault for each of the tokenizer's files that has another."""
    tokenizer, checkpoint = model.tokenizer, model.checkpoint
    files = {file: checkpoint.roles_in(file) for file in (_TOKENIZER_CONFIG, _MAP)}
    said = {file: roles[role] for file, roles in files.items() if role in roles}
    ids = {token.content: at for at, token in tokenizer.backend.added.items()}
    declared = [at for file in (CONFIG, GENERATION) for at in checkpoint.ids(file, f"{role}_id")]
    configured = [token for token, at in ids.items() if at in declared]
    used = tokenizer.roles.get(role, "")
    wrong_end = tokenizer.roles.get("eos_token") if role == "bos_token" else None
    candidates = list(said.values())
    is_written = tokenizer.prefix_ids or "bos_token" in str(tokenizer.chat_templates)
    if used == wrong_end and is_written and tokenizer.is_causal:  # texts would start with the EOS
        candidates += configured
    if len(set(candidates)) < 2:
        return tokenizer.role_ids.get(role), []
    # The model's configs settle it. Without them, a BOS that is not the EOS is the likelier.
    right = max(
        candidates, key=lambda token: (token in configured, token != wrong_end, token == used)
    )
    sides = [f"{file} has {quote(token)}" for file, token in said.items()]
    sides += [f"the model's config has {quote(right)}"] if right in configured else []
    problem = f"{listing(sides)}. transformers takes {quote(used)}, and other programs may not."
    is_safe = right in configured
    choice = "" if is_safe else f"If the model was trained with {quote(right)}, keep that."
    return ids.get(right), [
        Fault.to_edit(problem, Edit(file, role, right, is_safe=is_safe), choice)
        for file, token in said.items()
        if token != right
    ]


def _heads(model: Model) -> str:
    return str(model.checkpoint.setting(CONFIG, "architectures"))


def _exist(model: Model, ids: list[int]) -> bool:
    size = max(model.tokenizer.vocab_size, model.rows.size if model.rows else 0)
    return all(0 <= token < size for token in ids)


def _harm(model: Model, file: str, role: str, ids: list[int], own: int | None) -> str | None:
    """What goes wrong, if this file's IDs for a role are not the tokenizer's."""
    tokenizer = model.tokenizer
    if not ids or own in ids or not (model.generates or role == "pad"):
        return None
    if not _exist(model, ids):
        return "The model has no such ID."
    if own is None:
        return None
    # Where a template decides what ends a reply, never-stops judges that.
    if role == "eos" and file == model.checkpoint.stop_file and model.reply_ending is None:
        return "Training text ends with the tokenizer's, and generation does not stop on it."
    if role == "bos" and tokenizer.is_causal and own in tokenizer.prefix_ids:
        return "Generation with no prompt starts from another token than every text does."
    if role == "pad" and file == CONFIG:
        heads = _heads(model)
        reads_padding = "SequenceClassification" in heads or "Roberta" in heads
        is_encoder_decoder = tokenizer.kind == ModelKind.ENCODER_DECODER
        if reads_padding or is_encoder_decoder or ids[0] not in tokenizer.backend.added:
            return "The model takes the wrong token for padding."
    return None


@RULES.rule(
    "id-beyond-embeddings",
    headline="A token has no embedding",
    note_if="it is a placeholder for images or sound, or the mask token of a model that generates",
    cause="The tokenizer has an ID past the last row of the embeddings. Spare rows are normal, "
    "except in a GGUF, where the two must be equal.",
    fix="Call `model.resize_token_embeddings(len(tokenizer))`, and save the model.",
)
def id_beyond_embeddings(model: Model) -> Faults:
    unknown = _why_size_is_unknown(model)
    if model.rows is None:
        raise NotChecked(
            f"Whether every token has an embedding: there is no vocab_size, and {unknown}."
        )
    (rows, file), backend = model.rows, model.tokenizer.backend
    size = token_count(model.tokenizer)
    if model.checkpoint.gguf and size != rows:
        problem = f"It lists {size:,} tokens for {rows:,} rows, so llama.cpp will not load it."
        if all(map(is_reserved, model.checkpoint.gguf.tokens[rows:])):
            yield Fault.to_edit(problem, Edit(file, f"{PREFIX}tokens", rows, "resize"))
        else:
            fix = (
                f"Run “model.resize_token_embeddings({size})” on the model that it was converted "
                "from, save that, and convert it again."
            )
            yield in_file(file, f"{PREFIX}tokens", problem, fix)
    elif size > rows:
        beyond = [token for token in range(rows, size) if backend.piece(token) is not None]
        problem = (
            f"The embeddings have {rows:,} rows, so {plural(len(beyond), 'token')} would crash the "
            f"model: {named(model, beyond)}."
        )
        fix = (
            f"Run “model.resize_token_embeddings({size})” and save it, or use a token that it has."
        )
        is_note = all(is_never_given(model, token) for token in beyond)
        yield in_file(file, "vocab_size" if file == CONFIG else None, problem, fix, is_note=is_note)
    if unknown:
        yield NotChecked(f"The embeddings' real size: {unknown}, so vocab_size was used.")


def _why_size_is_unknown(model: Model) -> str:
    if model.adapter and not model.adapter.tensors and model.adapter.problem != NO_WEIGHTS:
        return model.adapter.problem
    return "" if model.weights.input or model.adapter_rows else model.weights.problem


def is_never_given(model: Model, token_id: int) -> bool:
    """The model swaps a placeholder for an image or a sound before it looks up any row."""
    tokenizer, config = model.tokenizer, model.checkpoint.config(CONFIG)
    settings = [*tokenizer.role_ids.items(), *config.items()]
    is_declared = any(
        k.startswith(tuple(f"{medium}_token" for medium in MEDIA)) and v == token_id
        for k, v in settings
    )
    is_mask = token_id == tokenizer.role_ids.get("mask_token") and model.generates
    return is_mask or is_declared or bool(PLACEHOLDER.fullmatch(tokenizer.piece(token_id)))


@RULES.rule(
    "added-id-moves",
    only_if=lambda model: model.checkpoint.files,
    headline="A token gets another ID than its file says",
    cause="A file declares an ID for an added token, and loading gives it another. Or a line of "
    "`vocab.txt` is empty or repeated, or two tokens have one ID.",
    fix="Fill the gap in the IDs with spare tokens, or correct the file.",
)
def added_id_moves(model: Model) -> Faults:
    yield from token_files.in_the_vocabulary(model.checkpoint)
    backend = model.tokenizer.backend
    loaded = {token.content: at for at, token in backend.added.items()}
    for file, key, declared in model.checkpoint.declared_ids():
        moved = [
            token
            for token, at in declared.items()
            if loaded.get(token, at) != at and backend.piece(at) != token
        ]
        if moved:
            token = moved[0]
            more = f" ({len(moved) - 1:,} more move too)" if moved[1:] else ""
            problem = (
                f"It gives {quote(token)} the ID {declared[token]}, and loading gives it "
                f"{loaded[token]}{more}."
            )
            fix = (
                f"If the model was trained with {declared[token]}, add spare tokens to fill the "
                f"IDs before it. Otherwise change that ID to “{loaded[token]}”."
            )
            yield in_file(file, key, problem, fix)


@RULES.rule(
    "pre-tokenizer-missing",
    only_if=lambda model: model.checkpoint.gguf and model.checkpoint.gguf.model == "gpt2",
    headline="The GGUF splits text in the wrong way",
    cause="A BPE vocabulary has no `tokenizer.ggml.pre`, or `default`, so llama.cpp uses patterns "
    "that the model was not trained with.",
    fix="Convert it again with a current llama.cpp, or override that key.",
)
def pre_tokenizer_missing(model: Model) -> Faults:
    gguf = model.checkpoint.gguf
    if gguf and gguf.pre in ("", "default"):
        problem = (
            f"It is {gguf.pre or 'missing'}, so llama.cpp splits numbers and punctuation "
            "differently from training."
        )
        if model.base and (edit := pre_tokenizer_edit(gguf.header.name, model.base.tokenizer())):
            yield _to_override(problem, edit)
        else:
            fix = (
                f"Run llama.cpp with “--override-kv {PREFIX}pre=str:NAME”, where NAME is the "
                f"model's family, such as llama-bpe, qwen2 or smollm. {_FROM_THE_BASE}"
            )
            yield in_file(gguf.header.name, f"{PREFIX}pre", problem, fix)


@RULES.rule(
    "pad-is-eos",
    only_if=lambda model: model.generates and not model.checkpoint.gguf,  # nobody trains a GGUF
    level="note",
    headline="Padding and EOS are the same token",
    cause="They have the same ID. In a batch, `stop-token-not-trained` shows if that did harm.",
    fix="To fine-tune it, mask the labels by `attention_mask`, or pad with another token.",
)
def pad_is_eos(tokenizer: Tokenizer) -> Faults:
    if tokenizer.role_ids.get("eos_token", -1) == tokenizer.role_ids.get("pad_token"):
        problem = (
            f"Both are {quote(tokenizer.roles['eos_token'])}, so masking the pad ID also hides the "
            "stop token."
        )
        yield in_file(_TOKENIZER_CONFIG, "pad_token", problem)


@RULES.also(
    text_rules.text_lost,
    cause="The tokenizer's class reads none of the vocabulary files, so it has only added tokens.",
    fix="Set `tokenizer_class` to the class that saved the files.",
)
def text_lost(model: Model) -> Faults:
    tokenizer = model.tokenizer
    if model.tokenizer_from and ADAPTER not in model.checkpoint.files:
        raise NotChecked("The model's own tokenizer: it has none. Save one beside the weights.")
    if all(token in tokenizer.backend.added for token in range(tokenizer.backend.base_size)):
        problem = (
            f"The class {tokenizer.class_name} finds no vocabulary in these files, so all text is "
            "lost."
        )
        if "vocab.txt" in model.checkpoint.files:
            yield Fault.to_edit(
                problem, Edit(_TOKENIZER_CONFIG, "tokenizer_class", "BertTokenizer")
            )
        else:
            yield in_file(_TOKENIZER_CONFIG, "tokenizer_class", problem)


@RULES.rule(
    "space-after-special",
    only_if=lambda model: model.tokenizer.is_causal and "eos_token" in model.tokenizer.roles,
    level="note",
    headline="A space appears after each special token",
    cause="The tokenizer puts `▁` before the text that follows a special token, as with "
    "`legacy: true`.",
    fix="Use the same setting in training and in serving.",
)
def space_after_special(model: Model) -> Faults:
    model.check_can_encode()
    tokenizer, eos = model.tokenizer, model.tokenizer.roles["eos_token"]
    (ids,) = tokenizer.backend.encode([f"Yes.{eos}user"])
    if (
        tokenizer.role_ids.get("eos_token") in ids
        and b" " in b"".join(tokenizer.token_bytes(ids))[1:]
    ):
        problem = f"In {quote(f'Yes.{eos}user')}, the last word is read as “ user”, with a space."
        if model.checkpoint.gguf:
            fix = (
                "llama.cpp always does so. That is right if the model was trained with "
                "legacy: true."
            )
            yield in_file(model.template_file, f"{PREFIX}add_space_prefix", problem, fix)
        else:
            choice = "Serve it as it was trained. To train without the space, make this edit first."
            yield Fault.to_edit(
                problem, Edit(_TOKENIZER_CONFIG, "legacy", False, is_safe=False), choice
            )
