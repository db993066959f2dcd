"""What each table of `treebench reproduce` is made of."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from treebench.commands import tables, worth
from treebench.config import RunConfig
from treebench.eval.tables.worth import SIZES
from treebench.jobs.grid import Corpora


@dataclass(frozen=True)
class Outcome:
    """The runs of a plan, once their jobs have ended."""

    view: Path
    """A temporary folder with links to just these runs, and to their tuning runs."""
    configs: list[RunConfig]
    """One for each model, dataset and setting."""
    format: str
    folder: Path
    """The sweep's own, for any file that is to last."""


def one_row(config: RunConfig, corpora: Corpora) -> list[list[str]]:
    return [[]]


def show_tables(outcome: Outcome, *flags: str) -> None:
    tables.main([str(outcome.view), "--format", outcome.format, *flags])


@dataclass(frozen=True)
class Plan:
    """The user's flags replace `datasets`, `settings`, `models` and `seeds`."""

    datasets: Sequence[str]
    settings: Sequence[str] | Mapping[str, Sequence[str]]
    """For all models; or for each, if the plan takes no others."""
    models: Sequence[str]
    """Empty: every built-in model that needs no gold trees to learn."""
    overrides: Sequence[str] = ()
    """As a user would give them, and before the user's. Those that fit no model are dropped."""
    seeds: int = 5
    tunes: bool = False
    rows: Callable[[RunConfig, Corpora], list[list[str]]] = one_row
    """For a model in a setting, the further overrides of each row that it fills."""
    show: Callable[[Outcome], None] = show_tables
    formats: Collection[str] = tables.FORMATS
    baselines: Sequence[str] = ("lbranch", "rbranch", "ubound")
    """What `baselines` stands for among the models."""


def _beside_the_paper(protocol: str, *datasets: str) -> Callable[[Outcome], None]:
    def show(outcome: Outcome) -> None:
        in_paper = any(
            config.protocol.name == protocol and config.treebank.name in datasets
            for config in outcome.configs
        )
        show_tables(outcome, *["--paper"] * in_paper)

    return show


def _learning_curve(config: RunConfig, corpora: Corpora) -> list[list[str]]:
    if config.kind != "supervised" or config.general.train_trees:
        return [[]]
    most = corpora.training_size(config)
    return [*([f"train_trees={size}"] for size in SIZES if size < most), []]


def _show_worth(outcome: Outcome) -> None:
    """Of all the user's runs, as each unsupervised one on the same test set has a worth."""
    runs = outcome.configs[0].general.runs
    worth.main([runs, "--format", outcome.format, "--figures", str(outcome.folder)])


_ABLATIONS = {
    "prpn": ("len40_nopunct", "model.decoder=left"),
    "diora": ("len40_nopunct", "model.embeddings=random"),
    "ccm": ("len10_nopunct", "model.input=words"),
}

TABLE1 = Plan(
    datasets=["ptb"],
    settings=["len10_nopunct", "len40_nopunct", "len40_punct"],
    models=["prpn", "urnng", "diora", "ccl", "ccm", "baselines"],
    tunes=True,
    show=_beside_the_paper("acl2020", "ptb", "ktb"),
)
TABLE2 = replace(TABLE1, datasets=["ktb"])
ABLATIONS = replace(
    TABLE1,
    settings={model: [setting] for model, (setting, _) in _ABLATIONS.items()},
    models=list(_ABLATIONS),
    rows=lambda config, _: [[], [_ABLATIONS[config.model_name][1]]],
)
KIM2019 = Plan(
    datasets=["ptb"],
    settings=["len40_nopunct"],
    models=["baselines", "prpn", "onlstm", "npcfg", "cpcfg"],
    overrides=["protocol=kim2019"],
    seeds=4,
    show=_beside_the_paper("kim2019", "ptb"),
    baselines=["lbranch", "rbranch", "random", "ubound"],
)
OPEN = replace(
    KIM2019,
    datasets=["craft", "ktb", "icon", "icepahc", "greynir"],
    models=[],
    # One source of vectors for all four languages.
    overrides=[
        *KIM2019.overrides,
        "diora:model.embeddings=google-bert/bert-base-multilingual-cased",
    ],
    show=lambda outcome: show_tables(outcome, "--by-dataset"),
)
CEILINGS = Plan(
    datasets=["craft", "ktb"],
    settings=["len40_nopunct"],
    models=[
        *("treebank_pcfg", "left_corner", "lr", "shift_reduce", "dop", "collins"),
        *("rbranch", "ccl", "ccm", "upparse"),
    ],
    overrides=["protocol=corrected"],
    seeds=3,
    rows=_learning_curve,
    show=_show_worth,
    formats=["markdown", "latex"],
)
