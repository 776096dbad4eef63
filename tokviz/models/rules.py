"""The rules for a model's IDs. A false alarm costs more than a miss."""

import json
import re
from collections.abc import Iterator

from tokviz.chat import rules as chat_rules
from tokviz.core import rules as text_rules
from tokviz.findings import Fault, Place, RuleSet
from tokviz.models.differences import first_difference, probes_for
from tokviz.models.model import CONFIG, GENERATION, Model
from tokviz.sources.gguf.vocabulary import ID_KEYS, PREFIX
from tokviz.wording import listing, plural, quote

RULES: RuleSet[Model] = RuleSet(
    "A model", "These come from the Check a model page, `check_model` and `tokviz check`."
)

_TOKENIZER_CONFIG, _MAP = "tokenizer_config.json", "special_tokens_map.json"
_PLACEHOLDER = re.compile("image|audio|video", re.IGNORECASE)


def in_file(file: str, key: str | None, message: str, *, is_note: bool = False) -> Fault:
    return Fault(message, f"{file}, {key}" if key else file, Place(file=file, key=key), is_note)


def _edit(file: str, key: str, value: object) -> str:
    return f"In {file}, set “{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}”."


def _gguf_edit(key: str, value: object) -> str:
    kind = "int" if isinstance(value, int) else "str"
    return f"Convert it again, or run llama.cpp with “--override-kv {PREFIX}{key}={kind}:{value}”."


def _named(model: Model, ids: list[int]) -> str:
    pieces = ((model.tokenizer.piece(each), each) for each in ids)
    return (
        listing(f"{quote(piece)} ({each})" if piece else str(each) for piece, each in pieces)
        or "no token"
    )


def _cannot_stop(model: Model) -> bool:
    ending = model.reply_ending
    is_checked = model.generates and model.stop_file and ending is not None
    return bool(is_checked) and set(model.stop_ids).isdisjoint(ending or [])


@RULES.rule(
    "never-stops",
    headline="The model will not stop",
    cause="The token that ends a reply in the template is not one on which generation stops.",
    fix="Add its ID to `eos_token_id` in `generation_config.json`. In a GGUF, make it the EOT "
    "token.",
)
def never_stops(model: Model) -> Iterator[Fault]:
    if not _cannot_stop(model) or model.stop_file is None:
        return
    stops, ending = _named(model, model.stop_ids), (model.reply_ending or [])[:1]
    if not ending:
        message = (
            f"The template ends a reply with no special token, and generation stops on {stops}. "
            "Write “{{ eos_token }}” after each reply, or make its end marker a special token."
        )
        yield in_file(model.template_file, "chat_template", message)
        return
    if model.checkpoint.gguf:
        key, fix = f"{PREFIX}eot_token_id", _gguf_edit("eot_token_id", ending[0])
    else:
        key = "eos_token_id"
        fix = _edit(model.stop_file, key, [*model.stop_ids, *ending])
    message = (
        f"A reply ends with {_named(model, ending)}, but generation stops only on {stops}. {fix}"
    )
    yield in_file(model.stop_file, key, message)


@RULES.rule(
    "special-ids-disagree",
    headline="The files disagree on a special token",
    cause="The files name different BOS, EOS or padding tokens where that changes what the model "
    "sees or when it stops, or they name an ID that does not exist.",
    fix="Make the edit that the finding gives.",
)
def special_ids_disagree(model: Model) -> Iterator[Fault]:
    if gguf := model.checkpoint.gguf:
        for role, token_id in gguf.declared_ids.items():
            if not 0 <= token_id < len(gguf.tokens):
                message = (
                    f"The ID {token_id} is outside the {len(gguf.tokens):,} tokens, so llama.cpp "
                    f"ignores it. Set {PREFIX}{ID_KEYS[role]} with gguf-set-metadata, or convert "
                    "it again."
                )
                yield in_file(gguf.header.name, PREFIX + ID_KEYS[role], message)
        return
    yield from _roles_that_differ(model)
    for file in (CONFIG, GENERATION):
        for role in ("bos", "eos", "pad"):
            key, own = f"{role}_token_id", model.tokenizer.role_ids.get(f"{role}_token")
            ids = model.ids(file, key)
            if harm := _harm(model, file, role, ids, own):
                mended = [*ids, own] if role == "eos" and _exist(model, ids) else own
                message = (
                    f"{file} has {_named(model, ids)}, and the tokenizer has "
                    f"{_named(model, [] if own is None else [own])}. {harm} "
                    f"{_edit(file, key, mended)}"
                )
                yield in_file(file, key, message)


def _roles_that_differ(model: Model) -> Iterator[Fault]:
    first, second = map(model.checkpoint.roles_in, (_TOKENIZER_CONFIG, _MAP))
    for role in ("bos_token", "eos_token", "pad_token"):
        if role in first and role in second and first[role] != second[role]:
            used = model.tokenizer.roles.get(role, first[role])
            stale = _MAP if used == first[role] else _TOKENIZER_CONFIG
            message = (
                f"{_TOKENIZER_CONFIG} has {quote(first[role])} and {_MAP} has "
                f"{quote(second[role])}. transformers takes {quote(used)}, and other programs may "
                f"not. {_edit(stale, role, used)}"
            )
            yield in_file(stale, role, message)


def _exist(model: Model, ids: list[int]) -> bool:
    size = max(model.tokenizer.vocab_size, model.rows.size if model.rows else 0)
    return all(0 <= each < size for each in ids)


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
    if role == "eos" and file == model.stop_file and model.reply_ending is None:
        return "Training text ends with the tokenizer's, and generation does not stop on it."
    if role == "bos" and tokenizer.is_causal and own in tokenizer.prefix_ids:
        return "Generation with no prompt starts from another token than every text does."
    if role == "pad" and file == CONFIG:
        reads_padding = (
            "SequenceClassification" in model.architecture or "Roberta" in model.architecture
        )
        if reads_padding or tokenizer.is_encoder_decoder or ids[0] not in tokenizer.backend.added:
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
def id_beyond_embeddings(model: Model) -> Iterator[Fault]:
    if model.rows is None:
        return
    (rows, file), backend = model.rows, model.tokenizer.backend
    size = max([backend.base_size, *(each + 1 for each in backend.added)])
    if model.checkpoint.gguf and size != rows:
        message = (
            f"It lists {size:,} tokens for {rows:,} rows, so llama.cpp will not load it. Set "
            "vocab_size in the model's config.json to its number of rows, and convert it again."
        )
        yield in_file(file, f"{PREFIX}tokens", message)
    elif size > rows:
        beyond = [each for each in range(rows, size) if backend.piece(each) is not None]
        message = (
            f"The embeddings have {rows:,} rows, so {plural(len(beyond), 'token')} would crash the "
            f"model: {_named(model, beyond[:100])}. Run “model.resize_token_embeddings({size})” "
            "and save it, or use a token that it has."
        )
        is_note = all(_is_never_given(model, each) for each in beyond)
        yield in_file(file, "vocab_size" if file == CONFIG else None, message, is_note=is_note)


def _is_never_given(model: Model, token_id: int) -> bool:
    is_mask = token_id == model.tokenizer.role_ids.get("mask_token")
    return (is_mask and model.generates) or bool(
        _PLACEHOLDER.search(model.tokenizer.piece(token_id))
    )


@RULES.rule(
    "added-id-moves",
    headline="A token gets another ID than its file says",
    cause="A file declares an ID for an added token, and loading gives it another.",
    fix="Fill the gap in the IDs with spare tokens, or correct the file.",
)
def added_id_moves(model: Model) -> Iterator[Fault]:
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
            message = (
                f"It gives {quote(token)} the ID {declared[token]}, and loading gives it "
                f"{loaded[token]}{more}. If the model was trained with {declared[token]}, add "
                "spare tokens to fill the IDs before it. Otherwise change that ID to "
                f"“{loaded[token]}”."
            )
            yield in_file(file, key, message)


@RULES.rule(
    "pre-tokenizer-missing",
    headline="The GGUF splits text in the wrong way",
    cause="A BPE vocabulary has no `tokenizer.ggml.pre`, or `default`, so llama.cpp uses patterns "
    "that the model was not trained with.",
    fix="Convert it again with a current llama.cpp, or override that key.",
)
def pre_tokenizer_missing(model: Model) -> Iterator[Fault]:
    gguf = model.checkpoint.gguf
    if gguf and gguf.model == "gpt2" and gguf.pre in ("", "default"):
        message = (
            f"It is {gguf.pre or 'missing'}, so llama.cpp splits numbers and punctuation otherwise "
            f"than in training. {_gguf_edit('pre', 'NAME')} NAME is that of the model's family, "
            "such as llama-bpe, qwen2 or smollm."
        )
        yield in_file(gguf.header.name, f"{PREFIX}pre", message)


@RULES.reuse(chat_rules.pad_is_eos)
def pad_is_eos(model: Model) -> Iterator[Fault]:
    if model.generates and not model.checkpoint.gguf:  # nobody trains a GGUF
        for fault in chat_rules.padding_with_eos(model.tokenizer):
            yield in_file(_TOKENIZER_CONFIG, "pad_token", fault.message)


@RULES.reuse(
    text_rules.engines_disagree,
    level="note",
    cause="transformers and the published `tokenizer.json` tokenize some texts differently.",
)
def engines_disagree(model: Model) -> Iterator[Fault]:
    tokenizer, published = model.tokenizer, model.tokenizer.published
    if published and (
        found := first_difference(tokenizer, published.tokenizer, probes_for(tokenizer, tokenizer))
    ):
        message = (
            f"For {quote(found.text)}, transformers gives {found.a} and tokenizer.json gives "
            f"{found.b}, because the two differ in the {found.stage}. Train and serve with the "
            "same engine."
        )
        yield in_file("tokenizer.json", text_rules.pipeline_key(found.stage), message)


@RULES.rule(
    "space-after-special",
    level="note",
    headline="A space appears after each special token",
    cause="The tokenizer puts `▁` before the text that follows a special token, as with "
    "`legacy: true`.",
    fix="Use the same setting in training and in serving.",
)
def space_after_special(model: Model) -> Iterator[Fault]:
    tokenizer, eos = model.tokenizer, model.tokenizer.roles.get("eos_token")
    if (
        not (eos and tokenizer.is_causal and tokenizer.can_encode)
        or tokenizer.backend.splits_special
    ):
        return
    (ids,) = tokenizer.backend.encode([f"Yes.{eos}user"])
    if (
        tokenizer.role_ids.get("eos_token") in ids
        and b" " in b"".join(tokenizer.token_bytes(ids))[1:]
    ):
        message = f"In {quote(f'Yes.{eos}user')}, the last word is read as “ user”, with a space. "
        if model.checkpoint.gguf:
            fix = (
                "llama.cpp always does so. That is right if the model was trained with legacy: "
                "true."
            )
            yield in_file(model.template_file, f"{PREFIX}add_space_prefix", message + fix)
        else:
            fix = (
                "Serve it as it was trained. To train without the space: "
                f"{_edit(_TOKENIZER_CONFIG, 'legacy', False)}"
            )
            yield in_file(_TOKENIZER_CONFIG, "legacy", message + fix)


@RULES.reuse(text_rules.setting_ignored)
def setting_ignored(model: Model) -> Iterator[Fault]:
    return text_rules.ignored_settings(
        model.tokenizer, model.exchange.text if model.exchange else ""
    )
