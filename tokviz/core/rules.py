"""The rules for any text and any IDs. Every example gets them too."""

from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from tokviz.core import published
from tokviz.core.canonical import departures
from tokviz.core.characters import essential_marks_of, runs, shared_ends, shared_start
from tokviz.core.kinds import Kind
from tokviz.core.pieces import readable
from tokviz.core.round_trip import LOSS, REASONS
from tokviz.core.sequence import TokenSequence, TypedControl
from tokviz.core.tokenizer import Tokenizer
from tokviz.findings import Fault, Faults, NotChecked, Place, RuleSet, Span
from tokviz.reader import for_reader
from tokviz.wording import listing, plural, quote

RULES = RuleSet(
    "sequence",
    "Any text or IDs",
    "These come from Tokenize, `tokenize` and `tokviz encode`, and with those for an example.",
)


@RULES.rule(
    "text-lost",
    headline="Some text never reaches the model",
    note_if="it is under half of an input's IDs, or one ID among the labels",
    cause="Characters became the unknown token or were dropped, or a word got no token. A vowel "
    "sign or a voicing mark is a character, and an accent is not.",
    fix="Choose a tokenizer that covers the text, or remove those characters.",
)
def text_lost(sequence: TokenSequence, tokenizer: Tokenizer) -> Faults:
    has_unknown = tokenizer.backend.unknown_id in sequence.ids
    if lost := sequence.lost_words:
        problem = (
            f"There is no token for {listing(map(quote, lost.values()))}, so its tag is lost, and "
            "code that counts words goes out of step."
        )
        yield Fault(problem, Place(f"word {min(lost) + 1:,}"), "Remove it with its tag.")
    elif not sequence.is_encoded:
        is_unknown = (
            sequence.tokens.kinds == Kind.UNKNOWN if has_unknown and sequence.has_labels else []
        )
        if unknown := [
            at for at in np.flatnonzero(is_unknown).tolist() if not sequence.is_padding(at)
        ]:
            problem = (
                f"The unknown token stands for lost text at {plural(len(unknown), 'position')}."
            )
            fix = "Audit the texts to see what was lost, and choose a tokenizer that covers it."
            yield Fault(problem, sequence.place_at(unknown[0]), fix, not sequence.has_lost_much)
    elif (has_unknown or tokenizer.drops(sequence.text).any()) and sequence.tokens.lost_chars:
        tokens, spans = sequence.tokens, runs(sequence.tokens.lost)
        count = int((tokens.lost & tokens.characters_in(Kind.UNKNOWN)).sum())
        fates = {"turned into the unknown token": count, "dropped": tokens.lost_chars - count}
        fate = " or ".join(name for name in fates if fates[name])
        examples = listing(quote(tokens.text[start:end], 20) for start, end in spans)
        problem = (
            f"The model never sees {plural(tokens.lost_chars, 'character')}, {fate}: {examples}."
        )
        are_marks = all(map(essential_marks_of, (tokens.text[start] for start, _ in spans)))
        fix = "Train the tokenizer with strip_accents=False, or choose one that keeps such marks."
        yield Fault(problem, sequence.place_of(spans[0]), fix if are_marks and not count else "")


@RULES.rule(
    "double-bos",
    headline="The start token is doubled",
    note_if="a template writes one, and the tokenizer would add another to its text; or a decoder "
    "learns to write the second itself",
    cause="The IDs start with a BOS token that stands next to another one, or labels start with "
    "the token that the model puts before them.",
    fix="Remove one.",
)
def double_bos(sequence: TokenSequence, tokenizer: Tokenizer, ids: list[int]) -> Faults:
    if fault := _doubled(sequence, "start", ("bos_token", "cls_token")):
        yield fault
    elif (read := sequence.decoder_input) and read[1:2] == read[:1] == ids[:1]:
        problem = (
            f"The labels begin with {quote(tokenizer.piece(ids[0]))}, which the model puts before "
            "them itself. So its decoder reads that twice."
        )
        fix = "Cut the first label if it is model.config.decoder_start_token_id."
        # Whisper is given its next tokens too, and so reads only one when it is used.
        yield Fault(problem, sequence.place_at(0), fix, not tokenizer.prefix_ids[1:], "batch")
    elif sequence.is_rendered and ids and tokenizer.prefix_ids[-1:] == (ids[0],):
        problem = (
            f"The template writes {quote(tokenizer.piece(ids[0]))}, and tokenizing its text with "
            "the defaults would add another."
        )
        fix = "Where your code tokenizes a prompt, pass add_special_tokens=False."
        yield Fault(problem, Place("the template", sequence.span_of(0)), fix, True, "setup")


@RULES.rule(
    "double-eos",
    headline="The end token is doubled",
    note_if="a line break parts the two, and the row is no preference pair",
    cause="The IDs end with an EOS token that stands next to another one.",
    fix="Remove one.",
)
def double_eos(sequence: TokenSequence) -> Faults:
    if fault := _doubled(sequence, "end", ("eos_token", "sep_token")):
        yield fault
    elif second := sequence.second_stop:
        position, is_harmful = second
        problem = "The answer ends with a stop token, white space, and a stop token again."
        fix = (
            "TRL adds an EOS to a string that does not end with one. Remove the white space at the "
            "answer's end, or give messages."
        )
        yield Fault(problem, sequence.place_at(position), fix, not is_harmful)


def _doubled(sequence: TokenSequence, end: str, roles: tuple[str, ...]) -> Fault | None:
    ids, tokenizer = sequence.ids, sequence.tokenizer
    inserted = tokenizer.prefix_ids if end == "start" else tokenizer.suffix_ids
    positions = sequence.unpadded if end == "start" else sequence.unpadded[::-1]
    for outer, inner in islice(pairwise(positions), max(len(inserted), 1)):
        if ids[outer] != ids[inner] or ids[inner] not in map(tokenizer.role_ids.get, roles):
            continue
        kinds = sequence.tokens.kinds
        if kinds[inner] == Kind.INSERTED or sequence.is_padding(outer):
            continue
        problem = f"The IDs {end} with {quote(tokenizer.piece(ids[inner]))} twice"
        if kinds[outer] != Kind.INSERTED:
            place = sequence.place_at(inner if sequence.is_rendered else outer)
            is_the_templates = sequence.is_rendered and not place.message
            return Fault(f"{problem}.", place, scope="setup" if is_the_templates else "row")
        off = for_reader(
            python="pass add_special_tokens=False",
            command="encode it with --no-add-special-tokens",
            page="turn “Add special tokens” off",
        )
        fix = "Remove it from the text" + ("." if sequence.is_an_example else f", or {off}.")
        cause = "the text has one and the tokenizer adds another"
        return Fault(f"{problem}: {cause}.", sequence.place_at(inner), fix)
    return None


@RULES.rule(
    "special-token-in-text",
    headline="The text contains a special token",
    note_if="it is the mask token, or the prompt has such tokens too",
    cause="A text, a message or a turn spells out a special token, as when a template is applied "
    "twice.",
    fix="Remove it, or have it read as plain text: `split_special_tokens=True` for a text, and "
    "`sanitize_control_tokens=True` for a conversation.",
)
def special_token_in_text(typed_controls: list[TypedControl]) -> Faults:
    for pieces, place, fix, is_harmless in typed_controls:
        problem = f"The model reads {listing(map(quote, pieces))} as a control token."
        yield Fault(problem, place, fix, is_harmless)


@RULES.rule(
    "special-token-spelled",
    scope="setup",
    headline="A special token is spelled out in pieces",
    cause="The text holds a special token, but this tokenizer reads it as plain text. Native "
    "sentencepiece always does, and others do if their config sets `split_special_tokens`.",
    fix="Add the token by its ID, or use an engine or a setting that reads it from text.",
)
def special_token_spelled(sequence: TokenSequence, tokenizer: Tokenizer) -> Faults:
    if not (tokenizer.backend.splits_special and sequence.is_encoded):
        return
    if tokenizer.origin.engine == "sentencepiece":
        fix = "sentencepiece reads no special token from text. Append its ID yourself."
    else:
        fix = "Set split_special_tokens to false in tokenizer_config.json."
    tokens = sequence.tokens
    is_special = tokens.characters_in(Kind.SPECIAL)
    for match in (
        [] if tokens.split_special_tokens else tokenizer.special_pattern.finditer(tokens.text)
    ):
        if not is_special[match.start()]:
            token_id = next(at for at in tokenizer.special_ids if tokenizer.piece(at) == match[0])
            problem = f"{quote(match[0])} becomes ordinary pieces, and not the ID {token_id}."
            yield Fault(problem, sequence.place_of(match.span()), fix)
            return


@RULES.rule(
    "setting-ignored",
    scope="setup",
    headline="Your own code may give other IDs",
    note_if="it takes mistral-common to behave differently",
    cause="The model's files ask for something that tokviz does not do: remote code, a setting "
    "that names a file, CodeLlama's infilling, or mistral-common's reading of a tekken file.",
    fix="Check the IDs in your own code. The finding names the file and the setting.",
)
def setting_ignored(tokenizer: Tokenizer, encoded_text: str) -> Faults:
    for file, key, problem, fix, trigger, is_harmless in tokenizer.ignored:
        if trigger is None or trigger.search(encoded_text):
            yield Fault(problem, Place.in_file(file, key), fix, is_harmless)


@RULES.rule(
    "over-max-length",
    headline="The text is too long",
    cause="There are more tokens than the maximum length. By default that is `model_max_length`, "
    "or an embedding model's `max_seq_length`.",
    fix="Shorten it, or split it into parts.",
)
def over_max_length(sequence: TokenSequence, overlong: list[range]) -> Faults:
    """`overlong` holds the stretches of positions that pass the limit which applies here."""
    for positions in overlong[:1]:
        tokenizer, tokens = sequence.tokenizer, sequence.tokens
        limit = tokenizer.max_length or 0
        suffix = len(tokenizer.suffix_ids) if tokens.add_special_tokens else 0
        cut = sequence.place_at(positions.start + max(limit - suffix, 0))
        problem = (
            f"{len(positions):,} tokens is {len(positions) - limit:,} over the maximum of "
            f"{tokenizer.maximum}, so truncation {'cuts' if sequence.is_encoded else 'must cut'} "
            "the text here."
        )
        if tags := sum(tag is not None for tag in sequence.tags[limit - suffix :]):
            problem += f" That loses {plural(tags, 'tag')}."
        yield Fault(problem, replace(cut, span=cut.span and (cut.span[0], len(tokens.text))))


@RULES.rule(
    "truncated",
    headline="Truncation cuts the text",
    cause="The input has more tokens than the `max_length` that was given.",
    fix="Raise the maximum length, or split the text into parts.",
)
def truncated(sequence: TokenSequence) -> Faults:
    for start, end in sequence.cuts:
        lost = f"{plural(end - start, 'character')}: {quote(sequence.text[start:end])}"
        yield Fault(f"The model never sees {lost}.", sequence.place_of((start, end)))


@RULES.rule(
    "engines-disagree",
    scope="batch",
    headline="Two engines give different IDs",
    note_if="it is an example or a model, and they agree on plain sentences",
    cause="transformers and the published `tokenizer.json` tokenize a text differently.",
    fix="Make the two [engines](sources.md#engines) agree: train with the file as it is, or serve "
    "the file that transformers saves.",
)
def engines_disagree(sequence: TokenSequence, ids: list[int], published_ids: list[int]) -> Faults:
    if ids == published_ids:
        return
    tokenizer, first = sequence.tokenizer, shared_start(np.array(ids), np.array(published_ids))
    stages = published.stages_that_matter(tokenizer, sequence.text, ids, published_ids)
    span = sequence.span_of(first) if first < len(ids) else (len(sequence.text),) * 2
    problem = (
        f"At {quote(sequence.text[span[0] : span[0] + 30], 20)}, transformers gives "
        f"{ids[first : first + 3]} and "
        f"tokenizer.json gives {published_ids[first : first + 3]}, because the class "
        f"{tokenizer.class_name} has rebuilt the {listing(stages)}."
    )
    key = published.pipeline_key(stages[0])
    place = replace(sequence.place_of(span), file=published.PUBLISHED, key=key)
    if plain := published.plain_disagreement(tokenizer):
        fix = (
            "If the model was trained with the file, run it as it is. "
            f"{published.AS_IT_IS.sentence}"
        )
        yield Fault(f"{problem} {plain}", place, fix, edit=published.AS_IT_IS)
    else:
        yield Fault(problem, place, published.HOW_TO_AGREE, sequence.is_an_example)


@RULES.rule(
    "text-changed",
    level="note",
    headline="Decoding changes the text",
    cause="The IDs decode with other case, accents, white space or Unicode forms. Or a reply has "
    "special tokens inside it, such as the tags of a tool call, which servers skip by default.",
    fix="If you need the exact text, keep the original: the IDs do not hold it.",
)
def text_changed(sequence: TokenSequence) -> Faults:
    if skipped := sequence.skipped_in_replies:
        pieces = listing(quote(sequence.tokenizer.piece(sequence.ids[at])) for at in skipped)
        problem = (
            f"Decoding with skip_special_tokens, as servers do by default, removes {pieces} from "
            "the reply, so no parser finds that."
        )
        fix = "Add them as tokens that are not special, or decode with skip_special_tokens=False."
        yield Fault(problem, sequence.place_at(skipped[0]), fix, scope="setup")
    all_changes = [] if sequence.is_an_example else sequence.tokens.changes
    if changes := [change for change in all_changes if LOSS not in change.reasons]:
        first, found = changes[0], {reason for change in changes for reason in change.reasons}
        problem = (
            f"It changes {listing(reason for reason in REASONS if reason in found)} in "
            f"{plural(len(changes), 'place')}: {quote(first.before)} comes back as "
            f"{quote(first.after)}."
        )
        yield Fault(problem, sequence.place_of((first.start, first.end)))


@RULES.rule(
    "offsets-wrong",
    level="note",
    headline="The library's offsets miss some letters",
    cause="`return_offsets_mapping` leaves a letter outside every token, though a token holds it. "
    "Our picture corrects that, and your own code does not.",
    fix="Find words by `word_ids`, or normalize the text first.",
)
def offsets_wrong(sequence: TokenSequence, outside_the_offsets: list[Span]) -> Faults:
    for start, end in outside_the_offsets[:1]:
        problem = (
            f"No token's offsets cover the {quote(sequence.text[start:end])} of "
            f"{quote(sequence.text[start : end + 12])}, so a span that is cut by them loses it."
        )
        is_trimmed = sequence.tokenizer.rust("give offsets").trims_offsets
        fix = "Load it with trim_offsets=False, or write a space before the word." * is_trimmed
        yield Fault(problem, sequence.place_of((start, end)), fix)


@RULES.rule(
    "unknown-id",
    only_if=lambda sequence: not sequence.is_encoded,
    headline="An ID is not in the vocabulary",
    cause="The vocabulary has no token with this ID.",
    fix="Choose the tokenizer that made the IDs, with its added tokens.",
)
def unknown_id(sequence: TokenSequence) -> Faults:
    tokens = sequence.tokens
    if positions := np.flatnonzero(tokens.kinds == Kind.INVALID).tolist():
        ids = listing(str(tokens.ids[position]) for position in positions)
        problem = (
            f"This vocabulary of {tokens.tokenizer.vocab_size:,} tokens has no ID {ids} "
            f"({plural(len(positions), 'position')}), which transformers would skip silently."
        )
        yield Fault(problem, sequence.place_at(positions[0]))


@RULES.rule(
    "not-canonical",
    only_if=lambda sequence: not sequence.is_encoded,
    headline="The tokenizer would not give these IDs",
    note_if="the row is a block of a stream, whose texts were tokenized one by one",
    cause="Tokenizing the decoded text gives other IDs, or the IDs hold part of a character.",
    fix="To build an input, tokenize the whole text at once, and not in parts.",
)
def not_canonical(sequence: TokenSequence, tokenizer: Tokenizer) -> Faults:
    if not tokenizer.can_encode:
        raise NotChecked("Whether the tokenizer gives these IDs: it cannot tokenize here.")
    if not (departure := next(departures(sequence.tokens, sequence.edges), None)):
        return
    start, given, canonical = departure
    spelled = tokenizer.token_bytes(given)
    try:
        b"".join(spelled).decode()
    except UnicodeDecodeError as error:
        offset = int(np.searchsorted(np.cumsum(list(map(len, spelled))), error.start, "right"))
        broken = quote(readable(error.object[error.start : error.end]))
        problem = f"The bytes {broken} form no whole character, so no text gives these IDs."
        fix = "If the IDs were cut from a longer row, decode all of it."
        yield Fault(problem, sequence.place_at(start + offset), fix)
        return
    head, tail = shared_ends(np.array(given, np.int64), np.array(canonical, np.int64))
    ours, theirs = (shown_ids(tokenizer, ids[head : len(ids) - tail]) for ids in (given, canonical))
    problem = (
        f"These IDs have {ours} where their own text gives {theirs}. A model can generate such "
        "IDs, but is rarely trained on them."
    )
    fix = ""
    if lacked := [token for token in canonical if token in tokenizer.backend.added]:
        fix = (
            f"They were made before {quote(tokenizer.piece(lacked[0]))} was added. Tokenize again, "
            "and give a dataset's map load_from_cache_file=False."
        )
    place = sequence.place_at(start + min(head, len(given) - 1))
    yield Fault(problem, place, fix, sequence.is_a_block and not lacked)


def shown_ids(tokenizer: Tokenizer, ids: list[int], most: int = 6) -> str:
    pieces = "│".join(map(readable, tokenizer.token_bytes(ids[:most])))
    return f"{quote(pieces + '│…' * bool(ids[most:]), 200)} {ids[:most]}" if ids else "nothing"
