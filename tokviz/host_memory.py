"""How much memory this process may use."""

from contextlib import suppress
from functools import cache
from pathlib import Path

_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}
"""By the controller: cgroup v2 names none."""


@cache
def available_memory(root: Path = Path("/")) -> int:
    """The lowest limit of its control group and those above it, or else the machine's memory."""
    import psutil

    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents) if controller in _LIMIT_FILES else ():
                file = root / "sys/fs/cgroup" / controller / folder / _LIMIT_FILES[controller]
                with suppress(OSError, ValueError):  # it says "max" where there is none
                    limits.append(int(file.read_text()))
    return int(min(limits))
