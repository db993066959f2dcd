"""From a model's YAML file to its class, its defaults and the version of its code."""

import ast
import importlib
import inspect
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from treebench.config.notebook_code import compiled_form
from treebench.config.overrides import CONF, last_value
from treebench.parsers.base import Parser
from treebench.store.identity import digest
from treebench.support.errors import TreebenchError


def is_built_in(target: object) -> bool:
    return target is None or str(target).startswith("treebench.parsers.")


def import_parser(target: object) -> type[Parser]:
    module, _, name = str(target).rpartition(".")
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise TreebenchError(f"model._target_: cannot import {target} ({error})") from None
    if not (isinstance(found, type) and issubclass(found, Parser)):
        raise TreebenchError(f"model._target_: {target} is not a subclass of treebench.Parser")
    if inspect.isabstract(found):
        lacking = ", ".join(sorted(found.__abstractmethods__))
        raise TreebenchError(f"model._target_: {target} lacks {lacking}")
    return found


@cache
def shipped_options(name: str) -> dict[str, Any]:
    """A built-in model's YAML file, with those that it extends. Empty for any other model."""
    paths = {path.stem: path for path in (CONF / "model").glob("*.yaml")}
    options = OmegaConf.to_container(OmegaConf.load(paths[name])) if name in paths else {}
    assert isinstance(options, dict)
    inherited: dict[str, Any] = {}
    for parent in options.pop("defaults", []):
        inherited |= shipped_options(parent)
    return inherited | {str(key): value for key, value in options.items()}


def shipped_models() -> list[str]:
    """The built-in models, without presets such as `tnpcfg_small`."""
    names = sorted(path.stem for path in (CONF / "model").glob("*.yaml"))
    return [name for name in names if shipped_options(name)["name"] == name]


def shipped_class(name: str) -> type[Parser] | None:
    """The class of a built-in model. The oracle has none."""
    target = shipped_options(name)["_target_"]
    return import_parser(target) if target else None


def preset_options(overrides: Sequence[str]) -> dict[str, Any]:
    """The shipped file that the last `model=` names, such as the preset `tnpcfg_small`."""
    return shipped_options(last_value(overrides, "model") or "")


def source_digest(kind: type[Parser]) -> str | None:
    """The version of a user's parser, from its files or, in a notebook, from its bytecode."""
    if getattr(sys.modules.get(kind.__module__), "__file__", None):
        return _digest_of_files(kind)
    return digest([compiled_form(kind), _digest_of_files(kind)])[:12]


# Once for each class, as a file that is edited after its import is not the code that runs.
@cache
def _digest_of_files(kind: type[Parser]) -> str | None:
    """The version of a user's parser: its module, and the user's own that this imports.

    Comments and layout do not count. None if there is no source, as in a notebook.
    """
    sources: dict[Path, str] = {}
    for base in kind.__mro__:
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        is_users = issubclass(base, Parser) and base.__module__.partition(".")[0] != "treebench"
        if is_users and file and file.endswith(".py"):
            path = Path(file).resolve()
            depth = base.__module__.count(".") + (path.name == "__init__.py")
            _collect(path, path.parents[depth], sources)
    return digest(sorted(sources.values()))[:12] if sources else None


def _collect(first: Path, root: Path, sources: dict[Path, str]) -> None:
    """Follow imports among the files under `root`, the folder that holds the top package."""
    # Beside an installed package lie other people's.
    is_installed = root.name in ("site-packages", "dist-packages")
    home = root / first.relative_to(root).parts[0] if is_installed else root
    waiting = [first]
    while waiting:
        path = waiting.pop()
        if path in sources or not path.is_relative_to(home) or not path.is_file():
            continue
        try:
            code = ast.parse(path.read_bytes())
        except SyntaxError as error:
            raise TreebenchError(f"{path}:{error.lineno}: {error.msg}") from None
        sources[path] = ast.unparse(code)
        for folder, parts in _imports(code, path, root):
            for end in range(1, len(parts) + 1) if parts[0] != "treebench" else ():
                module = folder.joinpath(*parts[:end])
                waiting += [module.with_name(f"{module.name}.py"), module / "__init__.py"]


def _imports(code: ast.Module, path: Path, root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each imported name in its parts, with the folder where the first would lie."""
    for node in ast.walk(code):
        if isinstance(node, ast.Import):
            yield from ((root, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            folder = path.parents[node.level - 1] if node.level else root
            package = node.module.split(".") if node.module else []
            yield from ((folder, [*package, alias.name]) for alias in node.names)
