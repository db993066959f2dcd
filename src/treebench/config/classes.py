"""A parser's class as a model that `model=` can name, for callers who have no YAML file."""

import inspect
import sys
from typing import Any

from hydra.core.config_store import ConfigStore

from treebench.config.models import import_parser, is_built_in, shipped_models, shipped_options
from treebench.parsers.base import Parser
from treebench.support.errors import TreebenchError


def register(kind: type[Parser]) -> str:
    """The name under which Hydra finds this class, with its constructor's defaults as options."""
    if not (isinstance(kind, type) and issubclass(kind, Parser)):
        raise TreebenchError(
            f"model must be a name or a subclass of treebench.Parser, not {kind!r}"
        )
    if name := _shipped_name(kind):
        return name
    if getattr(sys.modules.get(kind.__module__), kind.__name__, None) is not kind:
        raise TreebenchError(
            f"define {kind.__name__} at the top level of a module or a notebook, so that its run "
            "can find it again"
        )
    node = {"name": kind.__name__, "_target_": f"{kind.__module__}.{kind.__name__}"}
    choice = f"class_{kind.__name__}"
    ConfigStore.instance().store(choice, node | _options(kind), group="model")
    return choice


def _shipped_name(kind: type) -> str | None:
    if is_built_in(f"{kind.__module__}.{kind.__name__}"):
        for name in shipped_models():
            target = str(shipped_options(name)["_target_"])
            if target.endswith(f".{kind.__name__}") and import_parser(target) is kind:
                return name
    return None


def _options(kind: type[Parser]) -> dict[str, Any]:
    """A subclass of a built-in model takes the options that it inherits from that model's file."""
    base = next(filter(None, map(_shipped_name, kind.__mro__)), None)
    options: dict[str, Any] = {}
    inherited = shipped_options(base) if base else {}
    for name, parameter in inspect.signature(kind).parameters.items():
        default = parameter.default
        if parameter.kind is parameter.VAR_KEYWORD:
            options |= {
                k: v for k, v in inherited.items() if k not in {"name", "_target_", *options}
            }
        elif default is None or isinstance(default, str | int | float | list | tuple):
            options[name] = default
        elif name in inherited:
            options[name] = inherited[name]
        elif default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL:
            options[name] = "???"
    return options
