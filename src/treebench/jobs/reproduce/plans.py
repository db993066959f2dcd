"""What each table of `treebench reproduce` is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from treebench.config import RunConfig
from treebench.eval.results.published import LI2020
from treebench.eval.tables.worth import SIZES
from treebench.jobs.grid import Corpora


def one_row(config: RunConfig, corpora: Corpora) -> list[list[str]]:
    return [[]]


@dataclass(frozen=True)
class Plan:
    """The user's flags replace `datasets`, `settings`, `models` and `seeds`."""

    datasets: Sequence[str]
    settings: Sequence[str] | Mapping[str, Sequence[str]]
    """The settings of all models; or those of each model, if the plan takes no other models."""
    models: Sequence[str]
    """If it is empty, the plan has every built-in model that needs no gold trees to learn."""
    overrides: Sequence[str] = ()
    """Overrides that come before the user's. One that fits no model is dropped."""
    seeds: int = 5
    tunes: bool = False
    rows: Callable[[RunConfig, Corpora], list[list[str]]] = one_row
    """For a model in a setting, the further overrides of each row that it fills."""
    layout: Literal["by_setting", "by_dataset", "worth"] = "by_setting"
    """How its results are shown: as by `treebench tables`, or by `treebench worth`."""
    baselines: Sequence[str] = ("lbranch", "rbranch", "ubound")
    """What `baselines` stands for among the models."""


def _learning_curve(config: RunConfig, corpora: Corpora) -> list[list[str]]:
    if config.kind != "supervised" or config.general.train_trees:
        return [[]]
    most = corpora.training_size(config)
    return [*([f"train_trees={size}"] for size in SIZES if size < most), []]


_ABLATIONS = {
    "prpn": ("len40_nopunct", "model.decoder=left"),
    "diora": ("len40_nopunct", "model.embeddings=random"),
    "ccm": ("len10_nopunct", "model.input=words"),
}

TABLE1 = Plan(
    datasets=["ptb"],
    settings=["len10_nopunct", "len40_nopunct", "len40_punct"],
    models=["prpn", "urnng", "diora", "ccl", "ccm", "baselines"],
    overrides=[
        *(f"{name}:dataset.protocol=acl2020" for name in ("ptb", "wsj_sample", "ktb")),
        *(f"{m}:{key}={value}" for m, own in LI2020.options.items() for key, value in own.items()),
    ],
    tunes=True,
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
    layout="by_dataset",
    baselines=["branch", *KIM2019.baselines],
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
    layout="worth",
)
