"""Running a command inside the test's own process, which saves starting one."""

import json
from importlib import import_module

import pytest

from treebench.data.errors import TreebenchError


def call(name, *arguments):
    assert import_module(f"treebench.commands.{name}").main(list(map(str, arguments))) == 0


def output(capsys, *arguments):
    capsys.readouterr()
    call(*arguments)
    return capsys.readouterr().out


def as_json(capsys, *arguments):
    return json.loads(output(capsys, *arguments, "--json"))


def refusal(*arguments):
    with pytest.raises(TreebenchError) as caught:
        call(*arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)
