"""Whether a file's tensors make the model that its config and its base describe.

Loading fills in whatever is missing or misnamed with random numbers, and only logs that.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tokviz.weights.adapter import modules_to_save
from tokviz.weights.tensors import Floats, Tensor
from tokviz.wording import listing, plural

_WRAPPER = re.compile(r"^(module|base_model\.model)\.|\b_\w+_(mod|module)\.|\.base_layer(?=\.)")
_LAYER = re.compile(r"(.*?\b(?:layers?|h|blk|blocks?))\.(\d+)\.(.+)")
_FEWEST_IN_A_LAYER = 4
# Older files hold these, which loading drops. So a model that is saved again lacks them.
_BUFFER = re.compile(
    r"(inv_freq|position_ids|\.attn\.bias|masked_bias)$|pooler|seq_relationship|decoder\.bias"
    r"|EncDecAttention\.relative|\bmtp\."
)
_HEADS = ("classifier", "score", "qa_outputs", "pooler", "pre_classifier")
_MOVED_FAR, _MUCH_NEARER = 0.1, 0.25
_SAVE_AGAIN = "Save the whole model again, with save_pretrained."


class Flaw(NamedTuple):
    tensor: Tensor
    """One in the file that is at fault."""
    problem: str
    fix: str = _SAVE_AGAIN
    is_harmless: bool = False


def in_the_names(tensors: Sequence[Tensor], *, is_adapter: bool) -> Iterator[Flaw]:
    for tensor in tensors:
        name = tensor.name.removeprefix("base_model.model.") if is_adapter else tensor.name
        if (wrapper := _WRAPPER.search(name)) and not (is_adapter and "base_layer" in wrapper[0]):
            problem = (
                f"Names such as {tensor.name} hold a wrapper's “{wrapper[0]}”, so loading skips "
                "those tensors."
            )
            is_pefts = "base_" in wrapper[0]
            how = (
                "model.merge_and_unload()"
                if is_pefts
                else "accelerator.unwrap_model(model, keep_torch_compile=False)"
            )
            yield Flaw(tensor, problem, f"Save “{how}”, or take that out of each name.")
            break
    if empty := [tensor for tensor in tensors if 0 in tensor.shape]:
        problem = f"{_named(empty)} no numbers, as when ZeRO-3 or FSDP has split the model."
        yield Flaw(empty[0], problem, "Save it with trainer.save_model, which gathers the parts.")


def _named(tensors: Sequence[Tensor]) -> str:
    return listing((tensor.name for tensor in tensors), 2) + (" have" if tensors[1:] else " has")


def layers_of(tensors: Sequence[Tensor]) -> dict[str, dict[int, frozenset[str]]]:
    """For each stack of whole layers, the names in each."""
    stacks: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for match in filter(None, (_LAYER.fullmatch(tensor.name) for tensor in tensors)):
        stacks[match[1]][int(match[2])].add(match[3])
    return {
        stack: {number: frozenset(names) for number, names in layers.items()}
        for stack, layers in stacks.items()
        if max(map(len, layers.values())) >= _FEWEST_IN_A_LAYER
    }


def in_the_layers(tensors: Sequence[Tensor], count: int | None) -> Iterator[Flaw]:
    """`count` is the config's number of layers, which holds if there is one stack of them."""
    stacks = layers_of(tensors)
    for stack, layers in stacks.items():
        wanted = range(max(max(layers) + 1, count or 0) if len(stacks) == 1 else 0)
        if absent := [f"{stack}.{number}" for number in wanted if number not in layers]:
            yield Flaw(
                tensors[0], f"It lacks {listing(absent)}, of {plural(len(wanted), 'layer')}."
            )
        kinds = Counter(layers.values())
        for number, names in sorted(layers.items()):
            whole = next((other for other, _ in kinds.most_common() if names < other), names)
            # The first layer may lack a norm, and may alone hold the relative positions.
            lacked = [
                name
                for name in sorted(whole - names)
                if "rel" not in name and (number or "norm" not in name)
            ]
            if lacked and kinds[names] == 1 and kinds[whole] >= min(2, len(layers) - 1):
                yield Flaw(
                    tensors[0], f"It lacks {stack}.{number}.{lacked[0]}, which other layers have."
                )
                break


def in_the_numbers(samples: Mapping[Tensor, Floats]) -> Iterator[Flaw]:
    if ruined := [tensor for tensor, numbers in samples.items() if np.isnan(numbers).any()]:
        problem = f"{_named(ruined)} NaN among the numbers, so every output is NaN."
        yield Flaw(ruined[0], problem, "Use an earlier checkpoint: the run had diverged.")


def in_an_adapter(
    tensors: Sequence[Tensor], config: Mapping[str, Any], samples: Mapping[Tensor, Floats]
) -> Iterator[Flaw]:
    names = {tensor.name for tensor in tensors}
    halves = {name.replace(".lora_A.", ".lora_B.") for name in names if ".lora_A." in name}
    other_halves = {name for name in names if ".lora_B." in name}
    if halves & other_halves and (alone := sorted(halves ^ other_halves)):
        yield Flaw(
            tensors[0],
            f"Of {alone[0].partition('.lora_')[0]} it has only one of LoRA's two matrices.",
        )
    saved = modules_to_save(config)
    # For a classifier PEFT lists every name that a head may have.
    groups = [[name] for name in saved if name not in _HEADS]
    groups.append([name for name in saved if name in _HEADS])
    for group in filter(None, groups):
        is_tied = group == ["lm_head"] and config.get("ensure_weight_tying")
        if not (is_tied or any(f"{module}." in name for module in group for name in names)):
            problem = f"modules_to_save names {group[0]}, and the file does not hold it."
            yield Flaw(tensors[0], problem, "Save the adapter again, with model.save_pretrained.")
    second = [numbers for tensor, numbers in samples.items() if tensor.name in other_halves]
    if second and not any(numbers.any() for numbers in second):
        problem = "Every lora_B is still zero, so LoRA changes nothing."
        yield Flaw(tensors[0], problem, "Check that it was trained before it was saved.", True)


def _by_plain_name(tensors: Sequence[Tensor], others: Sequence[Tensor]) -> dict[str, Tensor]:
    """A model with a head puts a prefix before its body's names, which loading adds or removes."""
    firsts = {tensor.name.partition(".")[0] for tensor in others}
    prefixes = Counter(tensor.name.partition(".")[0] for tensor in tensors).most_common(1)
    prefix = f"{prefixes[0][0]}." if prefixes[0][0] not in firsts and "." in tensors[0].name else ""
    named = {
        tensor.name.replace("LayerNorm.gamma", "LayerNorm.weight").replace(
            "LayerNorm.beta", "LayerNorm.bias"
        ): tensor
        for tensor in tensors
        if not _BUFFER.search(tensor.name)
    }
    theirs = {tensor.name for tensor in others}
    without = {name.removeprefix(prefix): tensor for name, tensor in named.items()}
    return without if len(theirs & without.keys()) > len(theirs & named.keys()) else named


def against_the_base(
    own: Mapping[Tensor, Floats | None],
    base: Mapping[Tensor, Floats | None],
    *,
    has_the_same_head: bool,
) -> Iterator[Flaw]:
    """Each has every tensor, with a sample of its numbers if they were read."""
    ours, theirs = _by_plain_name([*own], [*base]), _by_plain_name([*base], [*own])
    first, shared = next(iter(own)), sorted(ours.keys() & theirs.keys())
    if 2 * len(shared) < len(theirs):  # it was converted, or is another model
        return
    # Tied tables are saved once, under any of their names.
    tables = {
        tensor.shape
        for tensor in ours.values()
        if "embed" in tensor.name or tensor.name.startswith("shared")
    }
    lacked = [
        name
        for name, tensor in theirs.items()
        if name not in ours
        and (_LAYER.match(name) or (has_the_same_head and tensor.shape not in tables))
    ]
    if lacked:
        yield Flaw(first, f"It lacks {listing(lacked, 2)}, which the base has.")
    if reshaped := [
        name for name in shared if _LAYER.match(name) and ours[name].shape != theirs[name].shape
    ]:
        name = reshaped[0]
        yield Flaw(
            ours[name],
            f"{name} has the shape {list(ours[name].shape)}, and {list(theirs[name].shape)} in "
            "the base.",
        )
        return
    yield from _misplaced(
        {name: (ours[name], own[ours[name]], base[theirs[name]]) for name in shared}
    )


def _misplaced(pairs: Mapping[str, tuple[Tensor, Floats | None, Floats | None]]) -> Iterator[Flaw]:
    """Training moves a tensor by little, so it stays nearest to its namesake."""
    alike: dict[tuple[int, ...], list[tuple[Tensor, Floats, Floats]]] = defaultdict(list)
    for tensor, now, before in pairs.values():
        if now is not None and before is not None and now.shape == before.shape:
            alike[tensor.shape].append((tensor, now, before))
    for group in alike.values():
        olds = np.stack([before for *_, before in group])
        for index, (tensor, now, before) in enumerate(group):
            if before.any() and not now.any():
                yield Flaw(tensor, f"{tensor.name} is all zeros, unlike the base's.")
                return
            moved = np.linalg.norm(now - before)
            if moved > _MOVED_FAR * before.std() * len(before) ** 0.5:
                distances = np.linalg.norm(olds - now, axis=1)
                if distances[nearest := distances.argmin()] < _MUCH_NEARER * distances[index]:
                    yield Flaw(tensor, f"{tensor.name} holds the base's {group[nearest][0].name}.")
                    return
