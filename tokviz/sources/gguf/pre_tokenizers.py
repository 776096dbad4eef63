"""How llama.cpp splits a text before BPE, for each name in `tokenizer.ggml.pre`.

The patterns are facts of the format, written here for the tokenizers library. Each splits what the
one before it left. Names that need code of their own, such as kimi-k2, are left out.
"""

import re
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
_CASED_CONTRACTED = "|".join(f"{pattern}{_CONTRACTION}?" for pattern in _CASED)
_DIGIT, _THREE_DIGITS = r"\p{N}", r"\p{N}{1,3}"
_CJK = r"[\x{4e00}-\x{9fa5}\x{3040}-\x{30ff}]+"
# Its general matcher takes every non-ASCII space for a vertical tab, which is in no such range.
_EASTERN = r"[[\x{800}-\x{9fa5}\x{ac00}-\x{d7ff}]&&\S]+"
_DEEPSEEK_LETTERS = """
41-5a 61-7a b5 c0-d6 d8-f6 f8-1ba 1bc-1bf 1c4-293 295-2af 370-373 376 377 37b-37d 37f 386
388-38a 38c 38e-3a1 3a3-3f5 3f7-481 48a-52f 531-556 10a0-10c5 13a0-13f5 13f8-13fd 1c90-1cba
1cbd-1cbf 1d00-1d2b 1d6b-1d77 1d79-1d9a 1e00-1f15 1f18-1f1d 1f20-1f45 1f48-1f4d 1f50-1f57 1f59
1f5b 1f5d 1f5f-1f7d 1f80-1fb4 1fb6-1fbc 1fbe 1fc2-1fc4 1fc6-1fcc 1fd0-1fd3 1fd6-1fdb 1fe0-1fec
1ff2-1ff4 1ff6-1ffc 2102 2107 210a-2113 2115 2119-211d 2124 2126 2128 212a-212d 212f-2134 2139
213c-213f 2145-2149 214e 2183 2184 2c00-2c7b 2c7e-2ce4 2ceb-2cee 2cf2 2cf3 a640-a66d a680-a69b
a722-a76f a771-a787 a78b-a78e ab70-abbf fb00-fb06 fb13-fb17 ff21-ff3a ff41-ff5a 10400-1044f
104b0-104d3 104d8-104fb 10c80-10cb2 10cc0-10cf2 118a0-118df 1e900-1e943
"""
_DEEPSEEK_LETTER = re.sub(r"\s*(\w+)\s*", r"\\x{\1}", _DEEPSEEK_LETTERS)

_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_BLOOM = r" ?[^(\s|.,!?…。，、।۔،)]+"
_CASCADE = "|".join(rf"\s{{{2**power}}}(?!\S)" for power in range(9, 1, -1))


def _words(digits: str, spaces: str = _SPACES) -> str:
    return rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|{digits}|{_SIGNS}[\r\n]*|{spaces}"


_FAMILIES = {
    "default": PreTokenizer((r"[\p{P}$+<=>^~|]+", _GPT2, r"\p{N}+", "[0-9]{3}")),
    "falcon": PreTokenizer((r"[\p{P}$+<=>^~|`]+", _GPT2, "[0-9]{3}")),
    "gpt-2 phi-2 jina-es jina-de jina-v2-es jina-v2-de jina-v1-en jina-v2-code roberta-bpe "
    "gigachat a.x-4.0 mellum modern-bert exaone4 mpt olmo jais trillion "
    "granite-docling": PreTokenizer((_GPT2,)),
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
            r"[!-/:-@\[-`{-~][A-Za-z]+|(?:[^\r\n\p{L}\p{P}\p{S}]|~)?[\p{L}\p{M}]+"
            rf"| ?[\p{{P}}\p{{S}}&&[^~]]+[\r\n]*|{_SPACES}",
        )
    ),
    "deepseek-coder": PreTokenizer((r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _EASTERN, _DIGIT)),
    "deepseek-llm": PreTokenizer(
        (
            r"[\r\n]",
            rf"\s?[{_DEEPSEEK_LETTER}]+",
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
