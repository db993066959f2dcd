"""Every command of the README and the manual works and prints what is shown, and links lead on.

A page's blocks are taken in order, in one empty folder:

- `sh` and `python` blocks are run as they stand. A `text` block right after one must be a part of
  its output, where `…` stands for anything. Under `text approximate`, numbers may differ a little.
- `console` blocks hold what needs hours, a licence, a cluster or an installation. Each of their
  commands is shrunk, or run dry. A command for which `run_dry` knows no way fails the test.
"""

import io
import math
import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import pytest

from scripts import api_reference
from tests.helpers import ROOT, call, needs_data, small_overrides, write_bank
from treebench.jobs import launching, multirun

PAGES = [*ROOT.glob("[RC]*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
ON_REAL_DATA = {ROOT / "docs/tutorial.md"}
# Their blocks are this suite and its tools, which CI runs itself, and diagrams.
FOR_MAINTAINERS = {ROOT / "CONTRIBUTING.md", ROOT / "docs/architecture.md"}

_BLOCK = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$(\n\n(?=```text))?", re.MULTILINE)
_COMMAND = re.compile(r"(?:.*<<'(\w+)'\n(?:.*\n)*?\1|(?:.*\\\n)*.+)\n")
_NUMBER = r"(?<![\w.])[-+]?\d+(?:\.\d+)?(?!\w)"


class Block(NamedTuple):
    language: str
    code: str
    has_output: bool


def blocks(page):
    found = _BLOCK.findall(page.read_text())
    return [Block(language, code, bool(gap)) for _, language, code, gap in found]


def commands(block):
    return [match[0].replace("\\\n", " ").strip() for match in _COMMAND.finditer(block.code)]


def name(page):
    return str(page.relative_to(ROOT))


def is_shown(shown, printed, *, approximate=False):
    """Whether the shown lines occur in the output, apart from the log's clock and spacing."""
    printed = re.sub(r"(?m)^\d\d:\d\d:\d\d ", "", printed)
    shown, printed = (re.sub(" +", " ", text) for text in (shown, printed))
    pattern, expected = "", []
    for part in re.split(rf"((?m:^)…\n|…|{_NUMBER})", shown):
        if part.startswith("…"):
            pattern += ".*" if part == "…" else r"(?:.*\n)*?"
        elif approximate and re.fullmatch(_NUMBER, part):
            pattern += f"({_NUMBER})"
            expected.append(float(part))
        else:
            pattern += re.escape(part)
    return any(
        all(
            math.isclose(float(a), b, rel_tol=0.05, abs_tol=3)
            for a, b in zip(m.groups(), expected, strict=True)
        )
        for m in re.finditer(f"(?m)^{pattern}", printed)
    )


def run_command(command, monkeypatch):
    """What it prints. A plain call of treebench stays in this process, to save the start-up."""
    if command.startswith("cd "):
        monkeypatch.chdir(command.removeprefix("cd "))
        return ""
    if command.startswith("treebench ") and not set("|<>;$") & set(command):
        words = shlex.split(command, comments=True)[1:]
        matches = (
            [*sorted(map(str, Path().glob(each)))] if "*" in each else [each] for each in words
        )
        result = call(*(path for paths in matches for path in paths))
    else:
        bash = ["bash", "-euo", "pipefail", "-c", command]
        result = subprocess.run(bash, capture_output=True, encoding="utf-8", check=False)
    assert result.returncode == 0, f"{command}\n{result.stderr}"
    return result.stderr + result.stdout


def run_python(code, module):
    with redirect_stdout(io.StringIO()) as printed:
        exec(code, vars(module))
    return printed.getvalue()


def pages_with(*languages):
    pages = [page for page in PAGES if page not in FOR_MAINTAINERS]
    return [page for page in pages if {block.language for block in blocks(page)} & {*languages}]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[needs_data] if page in ON_REAL_DATA else [], id=name(page))
        for page in pages_with("sh", "python")
    ],
)
def test_a_pages_commands_print_what_it_shows(page, project, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setitem(sys.modules, "cell", module := ModuleType("cell"))
    if page not in ON_REAL_DATA:
        monkeypatch.delenv("TREEBENCH_DATA", raising=False)
    (project / "examples").symlink_to(ROOT / "examples")
    found = blocks(page)
    for block, after in zip(found, [*found[1:], None], strict=True):
        if block.language == "sh":
            printed = "".join(run_command(each, monkeypatch) for each in commands(block))
        elif block.language == "python":
            printed = run_python(block.code, module)
        else:
            continue
        if block.has_output:
            approximate = after.language.endswith("approximate")
            assert is_shown(after.code, printed, approximate=approximate), (
                f"{after.code}\n{printed}"
            )


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with("console"), ids=name)
def test_a_pages_long_commands_run_dry(page, project, monkeypatch):
    for block in blocks(page):
        for command in commands(block) if block.language == "console" else ():
            printed = run_dry(shlex.split(command, comments=True), monkeypatch)
            if block.has_output:
                after = blocks(page)[blocks(page).index(block) + 1]
                assert is_shown(after.code, printed), f"{after.code}\n{printed}"


def run_dry(words, monkeypatch):
    match words:
        case ["treebench", "run", *rest]:
            # Every config is composed and checked, and every parser is built. No job starts.
            for function in "run_grid", "run_tuning":
                monkeypatch.setattr(multirun, function, multirun._expand)
            words = ["treebench", "run", "-m", *rest]
        case ["treebench", "reproduce", *_]:
            words = [*words, "--dry-run"]
        case ["treebench", "doctor", *rest]:
            for_slurm = list(filter(launching.is_for_hydra, rest))
            launching.hydra_settings(["hydra/launcher=slurm", *for_slurm])
            rest = [each for each in rest if each not in (*for_slurm, "--slurm", "device=cuda")]
            one_model = ["model=npcfg"] if "--slurm" in words else []
            words = ["treebench", "doctor", "--small", "dataset=demo", *one_model, *rest]
        case ["treebench", "induce", file, *_]:
            Path(file).write_text("The otter slept. A heron saw the boat. " * 5)
        case ["treebench", "score", gold, predicted]:
            for file in gold, predicted:
                Path(file).write_bytes((write_bank(Path("bank")) / "test").read_bytes())
        case ["make", *targets]:
            words = ["make", "--dry-run", "--directory", str(ROOT), *targets]
        case ["source", ".venv/bin/activate"]:
            assert "venv .venv" in (ROOT / "Makefile").read_text()
            return ""
        case ["pip", "install", requirement, *_]:
            return check_requirement(requirement)
        case ["python", "-m", module, *rest] if module.startswith("benchmarks"):
            return run_benchmark(module, rest, monkeypatch)
        case _:
            pytest.fail(f"no way is known to try {shlex.join(words)}")
    return run_command(shlex.join(words), monkeypatch)


def check_requirement(requirement):
    """It must name extras that exist, or the version of a package that is pinned."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    if extras := re.fullmatch(r"\.(?:\[(.*)\])?", requirement):
        assert (
            set(filter(None, (extras[1] or "").split(",")))
            <= project["optional-dependencies"].keys()
        )
    else:
        assert requirement.partition("+")[0] in (ROOT / "constraints.txt").read_text()
    return ""


def run_benchmark(module, arguments, monkeypatch):
    if module == "benchmarks.diora_control":
        arguments = [*small_overrides("diora"), "trainer.max_steps=2"]
    elif module == "benchmarks.gpu":
        small = ["--device=cpu", "--small", "--max-length=8", "--models=npcfg", "--record=gpu.json"]
        assert runpy.run_module(module)["main"]([*arguments, *small]) == 0
        return ""
    elif module == "benchmarks":
        assert set(arguments) <= set(runpy.run_module("benchmarks.__main__")["NAMES"])
        return ""
    monkeypatch.setattr(sys, "argv", [module, *arguments])
    with redirect_stdout(io.StringIO()) as printed:
        runpy.run_module(module, run_name="__main__")
    return printed.getvalue()


@pytest.mark.parametrize(
    ("shown", "approximate", "matches"),
    [
        ("b 1.50\n", False, True),
        ("a …\n…\nd\n", False, True),
        ("a x\nd\n", False, False),
        ("b 1.51\n", False, False),
        ("b 2.51\n", True, True),
        ("b 9.51\n", True, False),
    ],
)
def test_shown_output_is_really_compared(shown, approximate, matches):
    assert is_shown(shown, "a x\n10:00:00 b   1.50\nc\nd\n", approximate=approximate) == matches


@pytest.mark.parametrize("page", [page for page in PAGES if page not in FOR_MAINTAINERS], ids=name)
def test_no_block_escapes_the_tests(page):
    previous = None
    for block in blocks(page):
        assert block.language in ("sh", "python", "console", "yaml", "text", "text approximate")
        if block.language.startswith("text"):
            assert previous and previous.has_output, f"no command prints\n{block.code}"
        previous = block


def test_the_reference_is_what_the_docstrings_say():
    assert api_reference.PAGE.read_text() == api_reference.page(), "run make docs"


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("results/*.md"))], ids=name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
