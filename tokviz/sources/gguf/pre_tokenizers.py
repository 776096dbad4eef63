"""How llama.cpp splits a text before BPE, for each name in `tokenizer.ggml.pre`.

The patterns are facts of the format, written here for the tokenizers library. Each splits what the
one before it left. Names that need code of their own, such as kimi-k2, are left out.
"""

from typing import NamedTuple

BUILD = "b9222"


class PreTokenizer(NamedTuple):
    patterns: tuple[str, ...]
    ignores_merges: bool = False
    """Whether a word that is in the vocabulary is taken whole."""
    adds_bos: bool = False


_CONTRACTION = r"(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
# llama.cpp knows the case of ASCII letters alone.
_UPPER, _LOWER = r"[\p{L}&&[^a-z]]", r"[\p{L}&&[^A-Z]]"
_CASED = (rf"{_LEAD}{_UPPER}*{_LOWER}+", rf"{_LEAD}{_UPPER}+{_LOWER}*")
_CASED_CONTRACTED = "|".join(f"{each}{_CONTRACTION}?" for each in _CASED)
_DIGIT, _THREE_DIGITS = r"\p{N}", r"\p{N}{1,3}"
_CJK = r"[\x{4e00}-\x{9fa5}\x{3040}-\x{30ff}]+"
# Its general matcher takes every non-ASCII space for a vertical tab, which is in no such range.
_EASTERN = r"[[\x{800}-\x{9fa5}\x{ac00}-\x{d7ff}]&&\S]+"

_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_BLOOM = r" ?[^(\s|.,!?…。，、।۔،)]+"
_CASCADE = "|".join(rf"\s{{{2**power}}}(?!\S)" for power in range(9, 1, -1))


def _words(digits: str, spaces: str = _SPACES) -> str:
    return rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|{digits}|{_SIGNS}[\r\n]*|{spaces}"


_FAMILIES = {
    "default": PreTokenizer((r"[\p{P}$+<=>^~|]+", _GPT2, r"\p{N}+", "[0-9]{3}")),
    "falcon": PreTokenizer((r"[\p{P}$+<=>^~|`]+", _GPT2, "[0-9]{3}")),
    "gpt-2 phi-2 jina-es jina-de jina-v2-es jina-v2-de jina-v1-en jina-v2-code roberta-bpe "
    "gigachat "
    "a.x-4.0 mellum modern-bert exaone4 mpt olmo jais trillion granite-docling": PreTokenizer(
        (_GPT2,)
    ),
    "starcoder refact command-r smollm codeshell exaone minerva-7b": PreTokenizer((_DIGIT, _GPT2)),
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 pixtral midm-2.0 lfm2 jina-v5-nano": PreTokenizer(
        (_words(_THREE_DIGITS),), ignores_merges=True, adds_bos=True
    ),
    "dbrx smaug-bpe chatglm-bpe glm4": PreTokenizer((_words(_THREE_DIGITS),)),
    "qwen2 deepseek-r1-qwen kormo f2llmv2 megrez stablelm2 hunyuan solar-open grok-2": PreTokenizer(
        (_words(_DIGIT),)
    ),
    "bailingmoe bailingmoe2 llada-moe": PreTokenizer((_words(_DIGIT, r"\s*[\r\n]|\s+(?!\S)|\s+"),)),
    "jais-2": PreTokenizer((_words(_THREE_DIGITS, rf"\s*[\r\n]+|{_CASCADE}|\s{{1,2}}(?!\S)|\s"),)),
    "qwen35": PreTokenizer(
        (
            rf"{_CONTRACTION}|{_LEAD}[\p{{L}}\p{{M}}]+|{_DIGIT}"
            rf"| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_SPACES}",
        )
    ),
    "seed-coder": PreTokenizer((rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|{_DIGIT}|{_SIGNS}|{_SPACES}",)),
    "exaone-moe": PreTokenizer(
        (
            rf"{_CONTRACTION}|{_LEAD}(?:\p{{L}}\p{{M}}*(?: \p{{L}}\p{{M}}*)*)+|{_DIGIT}"
            rf"|{_SIGNS}[\r\n/]?|\s*[\r\n]|\s+(?!\S)|\s+",
        )
    ),
    "tekken": PreTokenizer(
        ("|".join([*_CASED, _DIGIT, rf"{_SIGNS}[\r\n/]*", _SPACES]),),
        ignores_merges=True,
        adds_bos=True,
    ),
    "gpt-4o llama4 kanana2 minimax-m2": PreTokenizer(
        (rf"{_CASED_CONTRACTED}|{_THREE_DIGITS}|{_SIGNS}[\r\n/]*|{_SPACES}",)
    ),
    "youtu": PreTokenizer(
        (
            r"[\x{ac00}-\x{d7a3}\x{3131}-\x{318e}]+|[！…“”‘’—：；，\x{3001}-\x{303f}\x{fe30}-\x{fe4f}]+"
            rf"|[\x{{3105}}-\x{{312f}}]+|{_CJK}",
            rf"{_LEAD}[\p{{L}}\p{{M}}]+{_CONTRACTION}?|{_DIGIT}|{_SIGNS}[\r\n/]*|{_SPACES}",
        ),
        ignores_merges=True,
    ),
    "deepseek-v3 hunyuan-dense joyai-llm": PreTokenizer(
        (
            _THREE_DIGITS,
            _CJK,
            r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"
            rf"| ?[\p{{P}}\p{{S}}&&[^~]]+[\r\n]*|{_SPACES}",
        )
    ),
    "deepseek-coder": PreTokenizer((r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _EASTERN, _DIGIT)),
    "deepseek-llm": PreTokenizer(
        (
            r"[\r\n]",
            r"\s?[[\p{Lu}\p{Ll}\p{Lt}]&&[^\x{560}\x{588}\x{10c7}-\x{10ff}\x{1c80}-\x{1c8a}\x{2c2f}\x{2c5f}"
            r"\x{a790}-\x{ab6f}\x{10570}-\x{105bc}\x{10d50}-\x{10d85}\x{16e40}-\x{1df2a}]]+",
            r"\s?[!-/:-~！-／：-～‘-‟\x{3001}\x{3002}]+",
            r"\s+\z",
            _EASTERN,
            r"\p{N}+",
        )
    ),
    "poro-chat bloom gpt3-finnish": PreTokenizer((_BLOOM,)),
    "viking": PreTokenizer((_BLOOM, _DIGIT)),
    "chameleon": PreTokenizer(
        (
            "<sentinel:[0-9]+>",
            "IMGIMG[A-I]{1,4}Z",
            r"[\t\n]|    |  ",
            _DIGIT,
            r"[\p{P}!-/:-@\[-`{-~]",
            _GPT2,
        ),
        adds_bos=True,
    ),
}

PRE_TOKENIZERS = {name: family for names, family in _FAMILIES.items() for name in names.split()}
