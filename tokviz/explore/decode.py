"""`detokenize`: from IDs back to text."""

from collections.abc import Iterable

from tokviz.core.decoding import as_id_array
from tokviz.core.objects import as_tokenizer
from tokviz.core.tokenizer import Tokenizer
from tokviz.examples.from_ids import FromIds, from_ids
from tokviz.inputs.batches import Sample


def detokenize(tok: Tokenizer, ids: Iterable[int], *, skip_special_tokens: bool = False) -> FromIds:
    """Decode with no clean-up of spaces. -100 is ignored.

    >>> detokenize(load("openai-community/gpt2"), [8583, 60000, 6512]).text
    'sea⟨unknown ID 60000⟩ bird'
    """
    tok, sample = as_tokenizer(tok), Sample("IDs", as_id_array(ids).tolist())
    return from_ids(tok, [sample], skip_special_tokens=skip_special_tokens)[0]
