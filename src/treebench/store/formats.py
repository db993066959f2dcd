"""The YAML and JSON-lines files of runs and sweeps. Each carries the number of its format."""

import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from treebench.support.errors import DamagedFile, TreebenchError
from treebench.support.files import check_format, place, read_lines, write_lines

FORMAT = 1
"""The format of `config.yaml`, `best.yaml`, and a run's JSON files other than `metrics.json`."""

SWEEP_FORMAT = 2
"""The format of the lines of a journal, a grid's list of runs, and a job's record and report."""

Record = TypeVar("Record")


def read_yaml(path: Path, *, is_shared: bool = False) -> dict[str, Any]:
    """One of our YAML files, as plain data: no tag runs code and no `${…}` is expanded.

    Thousands of runs have most sections in common. With `is_shared` each distinct section is
    parsed once, and the caller must not change what it gets.
    """
    text = "\n".join(line for _, line in read_lines(path))
    try:
        content = _by_section(text) if is_shared else _parse(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = place(path, mark.line + 1) if mark else path
        raise TreebenchError(f"{where}: bad YAML ({getattr(error, 'problem', None)})") from None
    check_format(path, content.get("format") if isinstance(content, dict) else None, FORMAT)
    return {key: value for key, value in content.items() if key != "format"}


def _parse(text: str) -> Any:
    # libyaml is ten times as fast, but refuses the escapes of a path that is not UTF-8.
    return yaml.load(text, yaml.SafeLoader if "\\uDC" in text else yaml.CSafeLoader)


_parse_once = lru_cache(maxsize=1000)(_parse)


def _by_section(text: str) -> Any:
    try:
        sections = map(_parse_once, re.split(r"\n(?=\w+:)", text))
        return {key: value for section in sections for key, value in section.items()}
    except (yaml.YAMLError, AttributeError):  # Only the whole text gives an error's line.
        return _parse(text)


def write_yaml(path: Path, values: dict[str, Any]) -> None:
    text = yaml.safe_dump({"format": FORMAT, **values}, allow_unicode=True, sort_keys=False)
    write_lines(path, [text.removesuffix("\n")])


def read_json_lines(path: Path, build: Callable[[dict[str, Any]], Record]) -> list[Record]:
    """What `build` makes of the JSON object on each line. A file that does not exist has none."""
    try:
        lines = path.read_bytes().splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise TreebenchError(f"{path}: {error.strerror}") from None
    records = []
    for number, line in enumerate(lines, 1):
        try:
            records += [build({**json.loads(line)})] if line.strip() else []
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            cause = first_fault(error) if isinstance(error, ValidationError) else error
            raise DamagedFile(f"{place(path, number)}: this record is damaged ({cause})") from None
    return records


def read_sweep_records(path: Path, build: Callable[..., Record]) -> list[Record]:
    """Each line's fields, passed to `build` by name."""

    def checked(fields: dict[str, Any]) -> Record:
        check_format(path, fields.pop("format"), SWEEP_FORMAT)
        return build(**fields)

    return read_json_lines(path, checked)


def write_sweep_records(path: Path, records: Iterable[dict[str, Any]]) -> None:
    lines = (json.dumps({"format": SWEEP_FORMAT, **each}, ensure_ascii=False) for each in records)
    # Two sweeps that want the same run may both write its job's record, and hold no common lock.
    write_lines(path, lines, is_shared=True)


def first_fault(error: ValidationError) -> str:
    """The key that pydantic refused, and why."""
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
