"""Hydra's overrides as people type them, and its errors as one line each."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from treebench.data.protocols import find_protocol
from treebench.support.errors import TreebenchError

CONF = (Path(__file__).parents[1] / "conf").resolve()
HYDRA_VERSION = "1.3"
HYDRA_ERRORS = (HydraException, OmegaConfBaseException, yaml.YAMLError)

# Hydra's grammar refuses most paths that are not plain ASCII, and splits them at commas.
_TEXT_KEYS = re.compile(
    r"\+*(out|runs|tuned|trust|name|dataset\.(root|text|name|heads)|hydra\.(sweep\.dir|sweeper\.space))"
)
_GROUPS = ("data", "dataset", "model", "setting")
_HYDRA_GROUPS = ("hydra/launcher", "hydra/sweeper")

# conf/setting/default.yaml calls this, since a list of defaults cannot depend on a value.
OmegaConf.register_new_resolver(
    "default_max_length", lambda protocol: find_protocol(protocol).default_max_length
)


def quote(text: str) -> str:
    """Text as the value of an override."""
    return QuotedString(text, Quote.single).with_quotes()


def search_path(config_dir: Path | None) -> list[str]:
    """The overrides that do what Hydra's `--config-dir` flag does."""
    if config_dir is None:
        return []
    if not config_dir.is_dir():
        raise TreebenchError(f"there is no such folder of configs as {config_dir}")
    return [f"hydra.searchpath=[{quote(f'file://{config_dir.resolve()}')}]"]


def prepare_overrides(arguments: Sequence[str]) -> list[str]:
    """Quote the values that are paths or names, and define settings such as `len20_punct`."""
    prepared = []
    for argument in arguments:
        key, equals, value = argument.partition("=")
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        is_text = _TEXT_KEYS.fullmatch(key) or (key == "model.embeddings" and "," not in value)
        # Several teachers are one value, also in a sweep. A list in brackets is Hydra's to read.
        is_text = is_text or (key == "teacher" and not value.startswith("["))
        if equals and value == "null" and (key.lstrip("+") in _GROUPS or key in _HYDRA_GROUPS):
            raise TreebenchError(f"{argument} chooses nothing; name a {key}, or leave it out")
        if equals and is_text and not is_quoted and value != "null":
            argument = f"{key}={quote(value)}"
        if key == "hydra.launcher.runs_per_gpu":
            argument = f"++{argument}"  # The launchers that come with Hydra lack the key.
        if key == "setting":
            for name, limit, without in re.findall(r"\b(len(\d+)_(no)?punct)\b", value):
                node = {"max_length": int(limit), "punctuation": not without}
                if not (CONF / "setting" / f"{name}.yaml").exists():
                    ConfigStore.instance().store(name, node, group="setting")
        prepared.append(argument)
    for folder in own_folders(prepared):
        _refuse_hidden_files(prepared, folder)
    return prepared


def with_text_defaults(overrides: Sequence[str]) -> list[str]:
    """Add what `dataset.text` implies: no treebank, and a setting that keeps most sentences.

    >>> with_text_defaults(["dataset.text=a.txt"])
    ['dataset=custom', 'setting=len40_punct', 'dataset.text=a.txt']
    """
    keys = list(map(key_of, overrides))
    # A config file such as +experiment=a may choose both, and an override would beat it.
    has_own_choices = "data" in keys or any(re.match(r"\+\w+=", each) for each in overrides)
    if has_own_choices or last_value(overrides, "dataset.text") in (None, "null"):
        return list(overrides)
    implied = {"dataset": "custom"}
    if last_value(overrides, "protocol") != "kim2019":  # That protocol has its own setting.
        implied["setting"] = "len40_punct"
    added = [f"{key}={value}" for key, value in implied.items() if key not in keys]
    position = keys.index("dataset.text")
    return [*overrides[:position], *added, *overrides[position:]]


def _refuse_hidden_files(overrides: Sequence[str], folder: Path) -> None:
    """Refuse a user's YAML file with a shipped one's name, since Hydra would silently take ours."""
    for override in overrides:
        group, _, names = override.lstrip("+").partition("=")
        for name in names.split(",") if group in (*_GROUPS, *_HYDRA_GROUPS) else ():
            file = Path(group, f"{name}.yaml")
            if (folder / file).is_file() and (CONF / file).is_file():
                raise TreebenchError(
                    f"{folder / file} has the name of a {group} that treebench ships; rename it"
                )


def own_folders(overrides: Sequence[str]) -> list[Path]:
    """The user's folders of configs, which `search_path` has put among the overrides."""
    lists = (parse_value(each) for each in overrides if each.startswith("hydra.searchpath="))
    entries = (str(entry) for each in lists if isinstance(each, list) for entry in each)
    folders = (Path(entry.removeprefix("file://")) for entry in entries)
    return [folder for folder in folders if folder.resolve() != CONF]


def key_of(override: str) -> str:
    """The key that an override sets, adds or deletes: `model.lr` for `+model.lr=0.1`."""
    return override.lstrip("+~").partition("=")[0]


def last_value(overrides: Sequence[str], key: str) -> str | None:
    """What the last override of this key says, as it was typed."""
    values = [each.partition("=")[2] for each in overrides if key_of(each) == key]
    return values[-1] if values else None


@contextmanager
def hydra_at_work(overrides: Sequence[str]) -> Iterator[None]:
    """Start Hydra on our configs, and turn any error that it raises into one line."""
    try:
        with hydra.initialize_config_dir(str(CONF), version_base=HYDRA_VERSION):
            yield
    except HYDRA_ERRORS as error:
        raise explain(error, overrides) from None


def parse_value(override: str) -> object:
    """The one value that a prepared override gives."""
    try:
        parsed = OverridesParser.create().parse_override(override)
        if parsed.is_sweep_override() or parsed.is_delete():
            raise TreebenchError(f"{override} must give one value")
        return parsed.value()
    except HydraException as error:
        raise explain(OverrideParseException(override, str(error)), []) from None


def typed_options(overrides: Sequence[str]) -> set[str]:
    """The model's options that these overrides set."""
    return {key.split(".")[1] for key in map(key_of, overrides) if key.startswith("model.")}


def explain(error: Exception, overrides: Sequence[str]) -> TreebenchError:
    """What went wrong while composing a config, with the valid choices where there are any."""
    message = str(error).strip()
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        choices = ", ".join(error.options or [])
        return TreebenchError(f"there is no {group or 'config'} {name!r}; choose from: {choices}")
    if isinstance(error, OverrideParseException):
        return TreebenchError(
            f"cannot read {error.override!r}; write key=value, and quote a value that has "
            "special characters, as in \"key='a (b)'\""
        )
    if unknown := re.match(r"Could not override '([^'@]+)'", message):
        return TreebenchError(f"there is no key {unknown[1]!r}{_neighbours(unknown[1], overrides)}")
    if ambiguous := re.match(r"Ambiguous value for argument '(.*)'", message):
        return TreebenchError(f"{ambiguous[1]} names several values; add -m to run each of them")
    return TreebenchError(" ".join(message.split("\n    full_key")[0].split()))


def _neighbours(key: str, overrides: Sequence[str]) -> str:
    """The keys that stand where the mistyped one was looked for."""
    chosen = [
        override.split(",")[0]
        for override in overrides
        if key_of(override) in (*_GROUPS, *_HYDRA_GROUPS)
    ]
    try:
        with hydra.initialize_config_dir(str(CONF), version_base=HYDRA_VERSION):
            config = hydra.compose("config", chosen, return_hydra_config=True)
    except HydraException:
        return ""
    section, separator = key, "."
    while separator:
        section, separator, _ = section.rpartition(".")
        node = OmegaConf.select(config, section)
        if isinstance(node, DictConfig):
            break
    keys = {str(name) for name in node if not str(name).startswith("_")} | set(
        () if section else _GROUPS
    )
    return (
        f"; {f'the keys of {section} are' if section else 'choose from'}: {', '.join(sorted(keys))}"
    )


def as_value(value: object) -> str:
    """A number, a flag, a text or a list as it is typed after the `=` of an override."""
    if isinstance(value, list):
        return f"[{','.join(map(as_value, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    return value if re.fullmatch("(?!null|true|false|inf|nan)[a-z]+", value) else quote(value)
