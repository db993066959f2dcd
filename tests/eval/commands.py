"""Running a command inside the test's own process, which saves starting one."""

import csv
import io
import json
from importlib import import_module

import pytest

from treebench.support.errors import TreebenchError


def call(name, *arguments):
    assert import_module(f"treebench.commands.{name}").main(list(map(str, arguments))) == 0


def output(capsys, *arguments):
    capsys.readouterr()
    call(*arguments)
    return capsys.readouterr().out


def as_json(capsys, *arguments):
    return json.loads(output(capsys, *arguments, "--json"))


def rows(markdown, section=0):
    """The cells of one section of the first table, by the label of their row."""
    block = markdown.split("\n\n")[2 + 2 * section]
    cells = [[cell.strip() for cell in line.split(" |")[:-1]] for line in block.splitlines()]
    return {label.removeprefix("| "): rest for label, *rest in cells[2:] if label != "| model"}


def records(tsv):
    return list(csv.DictReader(io.StringIO(tsv), delimiter="\t"))


def refusal(*arguments):
    with pytest.raises(TreebenchError) as caught:
        call(*arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)
