"""A forward pass of the user's own model, which leaves it as it was. PyTorch is the user's too."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any, NamedTuple

from tokviz.errors import TokvizError, library_errors

_MOST_LOGITS = 2**23  # at once
_ALTERNATIVES = 5


class Prediction(NamedTuple):
    logprob: float
    likeliest: list[tuple[int, float]]
    """IDs, with their log-probabilities."""


def unwrapped(network: Any) -> Any:
    """Without what PEFT and `torch.compile` put around it."""
    network = getattr(network, "_orig_mod", network)
    return network.get_base_model() if hasattr(network, "get_base_model") else network


def text_config(network: Any) -> Any:
    config: Any = getattr(unwrapped(network), "config", None)
    return config.get_text_config() if hasattr(config, "get_text_config") else config


def has_rotary_positions(network: Any) -> bool:
    """Then a row that is too long does not crash it."""
    return bool(getattr(text_config(network), "rope_parameters", None))


def is_causal(network: Any) -> bool:
    inner = unwrapped(network)
    generates = hasattr(inner, "can_generate") and inner.can_generate()
    return bool(generates and not getattr(inner.config, "is_encoder_decoder", False))


def check_readable(network: Any, ids: Sequence[int]) -> None:
    """On a GPU, an index that is out of range would spoil the whole process."""
    config = text_config(network)
    rows = getattr(unwrapped(network).get_input_embeddings(), "num_embeddings", config.vocab_size)
    if outside := [token for token in ids if not 0 <= token < rows]:
        raise TokvizError(
            f"The model has {rows:,} embeddings, and none for the ID {outside[0]}.",
            "Use its own tokenizer, or call resize_token_embeddings.",
        )
    positions = getattr(config, "max_position_embeddings", None) or len(ids)
    if 0 < positions < len(ids) and not has_rotary_positions(network):
        raise TokvizError(
            f"These are {len(ids):,} tokens, and the model has {positions:,} positions.",
            "Score a part of them.",
        )


def predictions(network: Any, ids: Sequence[int]) -> list[Prediction]:
    """For each token after the first."""
    check_readable(network, ids)
    torch, found = import_module("torch"), list[Prediction]()
    device = next(unwrapped(network).get_input_embeddings().parameters()).device
    given = torch.tensor([list(ids)], device="cpu" if device.type == "meta" else device)
    with (
        _evaluating(network, device),
        library_errors("The model failed on these IDs", "Check that model(input_ids) runs."),
    ):
        for logits in _logits(getattr(network, "_orig_mod", network), given):
            wanted = given[0, len(found) + 1 :][: len(logits)].to(logits.device)
            logprobs = logits[: len(wanted)].float().log_softmax(-1)
            top = logprobs.topk(min(_ALTERNATIVES, logprobs.shape[-1]))
            own = logprobs.gather(-1, wanted[:, None])[:, 0].tolist()
            for logprob, *others in zip(
                own, top.indices.tolist(), top.values.tolist(), strict=True
            ):
                found.append(Prediction(logprob, list(zip(*others, strict=True))))
    return found


def _logits(network: Any, ids: Any) -> Iterator[Any]:
    """A few positions at a time, as all of them would take length times vocabulary.

    One pass keeps what its head is given. Then the head gets that in parts, each within a pass over
    one token, so that whatever the model does to its logits afterwards is still done.
    """
    size = max(_MOST_LOGITS // text_config(network).vocab_size, 1)
    head, states, part = unwrapped(network).get_output_embeddings(), list[Any](), None

    def swap(_: object, given: tuple[Any, ...]) -> tuple[Any, ...]:
        if part is None:  # a PEFT prompt's own tokens stand before ours
            states.append(given[0][:, -ids.shape[1] :])
        return given[0][:, -1:] if part is None else part, *given[1:]

    def run(ids: Any) -> Any:
        return network(
            input_ids=ids, attention_mask=ids.new_ones(ids.shape), use_cache=False
        ).logits[0]

    with ExitStack() as stack:
        if head is not None and ids.shape[1] > size:
            stack.enter_context(head.register_forward_pre_hook(swap))
        whole = run(ids)
        if not states:
            yield from whole[-ids.shape[1] :].split(size)
        for part in states[-1].split(size, dim=1) if states else []:  # noqa: B007 (`swap` reads it)
            yield run(ids[:, :1])


@contextmanager
def _evaluating(network: Any, device: Any) -> Iterator[None]:
    """Each module gets its own mode back, as some may be frozen in theirs."""
    torch = import_module("torch")
    modes = {module: module.training for module in network.modules()}
    try:
        for module in modes:
            module.training = False
        with torch.no_grad(), torch.random.fork_rng([device] * (device.type == "cuda")):
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode
