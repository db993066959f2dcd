"""Every `>>>` example in the source gives what it shows."""

import doctest
from importlib import import_module

import pytest

from tests.helpers import ROOT


def modules_with_examples():
    for top, package in ("src", ()), *((name, ("treebench", name)) for name in LINKED):
        for path in sorted((ROOT / top).rglob("*.py")):
            if ">>> " in path.read_text("utf-8"):
                parts = path.relative_to(ROOT / top).with_suffix("").parts
                yield ".".join([*package, *parts]).removesuffix(".__init__")


LINKED = ("data", "eval", "parsers", "sweeps")


@pytest.mark.parametrize("name", list(dict.fromkeys(modules_with_examples())))
def test_examples(name, project):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testmod(import_module(name), optionflags=flags)
    assert result.attempted and not result.failed
