"""What was downloaded before. It replaces the Hub only if no tokenizer file can be missing."""

from contextlib import suppress
from pathlib import Path

from tokviz.sources import disk
from tokviz.sources.checkpoint import Checkpoint
from tokviz.sources.hub.repository import Repository
from tokviz.sources.names import KNOWN, VOCABULARIES

# AutoTokenizer asks for these, so its downloads also record which of them a model lacks.
_NEEDED = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "tokenizer.json",
)


def record_absences(prefix: str, downloaded: dict[str, Path]) -> None:
    """Mark the files that a model lacks, as huggingface_hub does when it is asked for one."""
    for name, path in list(downloaded.items())[:1]:
        snapshot = path.parents[(prefix + name).count("/")]
        marks = snapshot.parents[1] / ".no_exist" / snapshot.name / prefix
        with suppress(OSError):  # a cache may be read-only
            marks.mkdir(parents=True, exist_ok=True)
            for absent in set(KNOWN) - set(downloaded):
                (marks / absent).touch()


def complete_copy(repository: Repository, prefix: str) -> Checkpoint | None:
    found = {name: repository.downloaded(prefix + name) for name in KNOWN}
    paths = {name: Path(path) for name, path in found.items() if isinstance(path, str)}
    needed = [*_NEEDED, "chat_template.jinja"]
    if "vocab.json" in paths and "tokenizer.json" not in paths:
        needed.append("merges.txt")
    if paths.keys().isdisjoint(VOCABULARIES) or any(found[name] is None for name in needed):
        return None
    files = disk.read_folder(next(iter(paths.values())).parent)
    return Checkpoint(files, unknown=frozenset(name for name in found if found[name] is None))
