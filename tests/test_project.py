"""The project's shape, and the agreement of its files with each other."""

import ast
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

import tokviz
from tests.support import ROOT, folder_with
from tokviz.display import findings_page
from tokviz.rules import RULE_SETS

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SOURCES = [ROOT / "Home.py", *(ROOT / "pages").glob("*.py"), *(ROOT / "tokviz").rglob("*.py")]
SOURCE_TEXT = "".join(path.read_text(encoding="utf-8") for path in SOURCES)
LAYERS = [
    {"wording", "lazy", "reader", "hooks", "installed", "host_memory"},
    {"errors"},
    {"settings", "outputs"},
    {"findings", "chunking"},
    {"core", "demo"},
    {"inputs"},
    {"sources"},
    {"chat"},
    {"examples"},
    {"weights"},
    {"models"},
    {"explore"},
    {"checks"},
    {"display"},
    {"rules"},
    {"__init__", "launcher"},
    {"ui", "cli"},
    {"pages", "Home"},
]
LAYER_OF = {part: level for level, parts in enumerate(LAYERS) for part in parts}

MODULES = [
    ".".join(path.relative_to(ROOT / "tokviz").with_suffix("").parts)
    for path in (ROOT / "tokviz").rglob("*.py")
]
MODULE_IN_A_STRING = re.compile(
    r"tokviz(\.\w+)+|" + "|".join(re.escape(name) for name in MODULES if "." in name)
)


def doc(name):
    return (ROOT / name).read_text(encoding="utf-8")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and MODULE_IN_A_STRING.fullmatch(str(node.value)):
            yield f"tokviz.{node.value.removeprefix('tokviz.')}"


def test_a_module_in_a_string_counts_as_an_import():
    assert {"tokviz.checks.batch", "tokviz.display.notebook"} <= set(
        imports(ROOT / "tokviz/__init__.py")
    )


def test_imports_run_one_way():
    for path in SOURCES:
        part = next(
            each for each in path.relative_to(ROOT).with_suffix("").parts if each != "tokviz"
        )
        for name in imports(path):
            package, _, rest = name.partition(".")
            if package == "tokviz":
                other = rest.partition(".")[0]
                level = LAYER_OF.get(other, LAYER_OF["__init__"])
                assert other == part or level < LAYER_OF[part], (path, name)
            assert package != "streamlit" or part in ("ui", "pages", "launcher", "Home"), path


def test_every_cache_is_in_one_file():
    assert [path.name for path in SOURCES if "st.cache_" in path.read_text(encoding="utf-8")] == [
        "cache.py"
    ]


def test_no_result_uses_the_cached_property_that_locks():
    users = [path.name for path in SOURCES if "functools.cached_property" in imports(path)]
    assert users == ["lazy.py"]


def test_one_file_touches_the_session_state():
    users = [
        path.name for path in SOURCES if "st.session_state" in path.read_text(encoding="utf-8")
    ]
    assert users == ["state.py"]


@pytest.mark.slow
def test_importing_any_module_changes_no_setting_of_the_process():
    script = """
import csv, importlib, io, pkgutil, sys, tokviz
before = csv.field_size_limit(), sys.getswitchinterval()
for module in pkgutil.walk_packages(tokviz.__path__, "tokviz."):
    importlib.import_module(module.name)
table = tokviz.inputs.tables.read_table(io.BytesIO(b"a,b\\n" + b"x" * 200_000 + b",y"), "t.csv")
print(len(next(table.rows)[0]), before == (csv.field_size_limit(), sys.getswitchinterval()))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed == "200000 True\n"


def test_the_page_of_findings_is_current():
    assert doc("docs/findings.md") == findings_page.page(RULE_SETS)


def test_requirements_pin_each_dependency_within_its_range():
    lines = [line for line in doc("requirements.txt").splitlines() if not line.startswith("#")]
    for line, allowed in zip(lines, map(Requirement, PROJECT["dependencies"]), strict=True):
        pinned = Requirement(line)
        assert (pinned.name, pinned.extras) == (allowed.name, allowed.extras)
        assert line.partition("==")[2] in allowed.specifier


@pytest.mark.parametrize("package", ["streamlit", "tokenizers", "transformers"])
def test_a_package_whose_private_parts_we_use_stays_below_its_next_major_version(package):
    (wanted,) = (each for each in PROJECT["dependencies"] if each.startswith(f"{package}>="))
    major, ceiling = re.fullmatch(r"\w+>=(\d+)[\d.]+,<(\d+)", wanted).groups()
    assert int(ceiling) == int(major) + 1


def test_the_space_runs_the_versions_that_are_declared():
    front = dict(line.split(": ", 1) for line in doc("README.md").split("---\n")[1].splitlines())
    assert (front["sdk"], front["app_file"]) == ("streamlit", "Home.py")
    assert f"streamlit>={front['sdk_version']},<2" in PROJECT["dependencies"]
    assert f">={ast.literal_eval(front['python_version'])}" == PROJECT["requires-python"]


def test_ci_runs_the_readmes_test_command():
    (command,) = (line for line in doc("README.md").splitlines() if line.endswith("pytest"))
    assert command in doc(".ci/run")


def test_the_docs_name_every_setting_and_function():
    assert set(re.findall(r"TOKVIZ_[A-Z_]+", SOURCE_TEXT)) == set(
        re.findall(r"TOKVIZ_[A-Z_]+", doc("docs/deployment.md"))
    )
    assert [name for name in tokviz.__all__ if name not in doc("docs/api.md")] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", re.findall(r"^tokviz (\w.*)$", doc("docs/api.md"), re.MULTILINE)
)
def test_the_commands_in_the_docs_run(command, run, tmp_path, monkeypatch):
    line = '[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]\n'
    files = {"prompt.txt": "Hi", "en.txt": "Hi", "pl.txt": "Cześć", "train.jsonl": line * 2}
    monkeypatch.chdir(folder_with(tmp_path, files))
    status, out, _ = run(*shlex.split(command))
    assert status == 0
    assert out.strip()
