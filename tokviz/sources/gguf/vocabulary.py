"""A GGUF's vocabulary as llama.cpp takes it: with its defaults, and its overrides by spelling."""

from collections import Counter
from enum import IntEnum
from typing import Any

import numpy as np

from tokviz.errors import TokvizError
from tokviz.lazy import cached_property
from tokviz.sources.gguf.header import Header
from tokviz.sources.gguf.pre_tokenizers import PRE_TOKENIZERS
from tokviz.wording import quote

PREFIX = "tokenizer.ggml."


class TokenType(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4


_FIM_ROLES = ("fim_pre", "fim_suf", "fim_mid", "fim_pad", "fim_rep", "fim_sep")
ID_KEYS = {
    **{role: f"{role}_token_id" for role in ("bos", "eos", "eot", "eom", "mask", *_FIM_ROLES)},
    "unk": "unknown_token_id",
    "sep": "seperator_token_id",  # the format spells it so
    "pad": "padding_token_id",
}
_DEFAULT_IDS = {
    "llama": {"bos": 1, "eos": 2, "unk": 0},
    "gpt2": {"bos": 11, "eos": 11},
    "bert": {"bos": 101, "unk": 100, "sep": 102, "pad": 0, "mask": 103},
    "t5": {"eos": 1, "unk": 2, "pad": 0},
}
# Where no key gives a role's ID, a token with one of these spellings gets the role.
_SPELLINGS = {
    "eom": "<|eom_id|>",
    "fim_pre": "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> "
    "<|code_prefix|> <|prefix|>",
    "fim_suf": "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> "
    "<|code_suffix|> <|suffix|>",
    "fim_mid": "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> "
    "<|code_middle|> <|middle|>",
    "fim_pad": "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    "fim_rep": "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    "fim_sep": "<|file_sep|>",
}
_ENDINGS = """<|eot_id|> <|im_end|> <|end|> <|return|> <|call|> <|flush|> <|calls|> <end_of_turn>
<|endoftext|> </s> <|eom_id|> <EOT> _<EOT> [EOT] [EOS] <|end_of_text|> <end_of_utterance> <eos>
<turn|> <|tool_response> <｜end▁of▁sentence｜>"""
_ENDING_ROLES = ("eos", "eot", "eom", "fim_pad", "fim_rep", "fim_sep")
_ALWAYS_MATCHED = ("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>")


class Vocabulary:
    def __init__(self, header: Header) -> None:
        self.header = header
        self.model: str = self.setting("model", str, "")
        self.pre: str = self.setting("pre", str, "")
        listed = self.setting("tokens", list, [])
        if not listed:
            raise TokvizError(
                f"{header.name} has no vocabulary. If it is an adapter, a projector or a later "
                "part of a split model, give the model's own file, or its first part."
            )
        self.tokens: list[str] = [token or f"[EMPTY_{at}]" for at, token in enumerate(listed)]
        self.ids = dict(zip(self.tokens, range(len(self.tokens)), strict=True))
        if len(self.ids) < len(self.tokens):
            ((token, _),) = Counter(self.tokens).most_common(1)
            raise self._damaged(f"it has the token {quote(token)} twice, on which llama.cpp aborts")

    def _damaged(self, fault: str) -> TokvizError:
        return TokvizError(f"{self.header.name} is a damaged GGUF file: {fault}. Convert it again.")

    def setting(self, key: str, kind: type, default: Any = None) -> Any:
        value = self.header.metadata.get(PREFIX + key, default)
        if value is not default and not isinstance(value, kind):
            raise self._damaged(f"{PREFIX}{key} is of the wrong type")
        return value

    def column(self, key: str, default: float) -> list[Any]:
        """A number for each token."""
        values = self.setting(key, np.ndarray)
        if values is None:
            return [default] * len(self.tokens)
        if len(values) < len(self.tokens):
            raise self._damaged(f"{PREFIX}{key} is shorter than the list of tokens")
        return list(values[: len(self.tokens)].tolist())

    @cached_property
    def declared_ids(self) -> dict[str, int]:
        found = {role: self.setting(key, int) for role, key in ID_KEYS.items()}
        return {role: token_id for role, token_id in found.items() if token_id is not None}

    @cached_property
    def role_ids(self) -> dict[str, int]:
        spelled = {
            role: self.ids[token]
            for role, spellings in _SPELLINGS.items()
            for token in spellings.split()
            if token in self.ids
        }
        layers = spelled, _DEFAULT_IDS.get(self.model, {}), self.declared_ids
        return {
            role: at for layer in layers for role, at in layer.items() if 0 <= at < len(self.tokens)
        }

    @cached_property
    def stop_ids(self) -> list[int]:
        """The IDs on which llama.cpp ends generation."""
        stops = {token for token in _ENDINGS.split() if token in self.ids}
        stops |= {
            self.tokens[self.role_ids[role]] for role in _ENDING_ROLES if role in self.role_ids
        }
        if self._has_channels:
            stops.discard("<|end|>")
        if "<|tool_response>" in stops:
            stops.discard("</s>")
        return sorted(map(self.ids.__getitem__, stops))

    @property
    def _has_channels(self) -> bool:
        """In gpt-oss and its kin, `<|end|>` ends a part of a reply and not all of it."""
        has_call = "<|call|>" in self.ids or "<|calls|>" in self.ids
        return has_call and ("<|return|>" in self.ids or "<|flush|>" in self.ids)

    @cached_property
    def matched_types(self) -> dict[str, TokenType]:
        """The tokens that are matched in a text before the model runs."""
        types = {
            token: TokenType(kind)
            for token, kind in zip(self.tokens, self.column("token_type", 1), strict=True)
            if kind in (2, 3, 4)
        }
        by_spelling = [
            self.tokens[at]
            for role, at in self.role_ids.items()
            if role in _SPELLINGS and role not in self.declared_ids
        ]
        overrides = dict.fromkeys([*_ENDINGS.split(), *by_spelling], TokenType.CONTROL)
        always = [*_ALWAYS_MATCHED, "<|end|>"] if self._has_channels else _ALWAYS_MATCHED
        overrides |= dict.fromkeys(always, TokenType.USER_DEFINED)
        types |= {token: kind for token, kind in overrides.items() if token in self.ids}
        if "<|tool_response>" in self.ids:
            types.pop("</s>", None)
        return types

    def inserted(self) -> tuple[list[int], list[int]]:
        """What `add_special` puts before and after a text."""
        family = PRE_TOKENIZERS.get(self.pre)
        by_default = self.model == "llama" or bool(family and family.adds_bos)
        wanted = {
            "bos": self.setting("add_bos_token", bool, by_default),
            "eos": self.setting("add_eos_token", bool, False),
        }
        before, after = (
            [self.role_ids[role]] if is_wanted and role in self.role_ids else []
            for role, is_wanted in wanted.items()
        )
        return before, after

    @property
    def chat_templates(self) -> dict[str, str]:
        key = "tokenizer.chat_template"
        return {
            name.removeprefix(key).removeprefix(".") or "default": text
            for name, text in self.header.metadata.items()
            if name.startswith(key) and isinstance(text, str)
        }
