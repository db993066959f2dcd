"""The YAML files of runs and of tuning, which both the experiment and the tables read."""

from pathlib import Path
from typing import Any

import yaml

from treebench.support.errors import TreebenchError
from treebench.support.files import check_format, place, read_lines, write_lines

FORMAT = 1
"""Of `config.yaml`, `data.json`, `metrics.json`, `trial.json` and `best.yaml`."""


def read_yaml(path: Path) -> dict[str, Any]:
    """One of our YAML files, as plain data: no tag runs code and no `${…}` is expanded."""
    try:
        content = yaml.safe_load("\n".join(line for _, line in read_lines(path)))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = place(path, mark.line + 1) if mark else path
        raise TreebenchError(f"{where}: bad YAML ({getattr(error, 'problem', None)})") from None
    check_format(path, content.get("format") if isinstance(content, dict) else None, FORMAT)
    return {key: value for key, value in content.items() if key != "format"}


def write_yaml(path: Path, values: dict[str, Any]) -> None:
    text = yaml.safe_dump({"format": FORMAT, **values}, allow_unicode=True, sort_keys=False)
    write_lines(path, [text.removesuffix("\n")])
