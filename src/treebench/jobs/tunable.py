"""A config as a tuning run: its space, its folder, and its `best.yaml`."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from treebench.config import RunConfig, digest, folders
from treebench.config.models import preset_options
from treebench.config.overrides import CONF, typed_options
from treebench.jobs import work
from treebench.jobs.grid import Corpora
from treebench.store import migrate
from treebench.store.formats import read_yaml, write_yaml
from treebench.store.identity import PATHS, Identity, without
from treebench.store.run_folder import BEST_FILE, CONFIG_FILE, JOURNAL_FILE, TRIALS_FOLDER
from treebench.support.errors import TreebenchError
from treebench.sweeps.execution.launchers import Needs
from treebench.sweeps.search.journal import read_journal
from treebench.sweeps.search.space import Options, Space
from treebench.sweeps.search.tuning import Search, Tuning


def objective(config: RunConfig) -> str | None:
    return config.parser_class.tuning_objective() if config.parser_class else None


def shipped_space(config: RunConfig) -> Path:
    return CONF / "space" / f"{config.model_name}.yaml"


def _by_preset(config: RunConfig, overrides: Sequence[str]) -> set[str]:
    """The options that are as `model=` left them: defaults, and not the user's choice."""
    preset = preset_options(overrides)
    return {key for key, value in preset.items() if config.values["model"].get(key) == value}


@dataclass(frozen=True)
class Tunable:
    """A config, and the space around it. Configs that differ only in decoding share trials."""

    config: RunConfig
    objective: str
    space: Space
    given: Collection[str]
    """The model's options that the user has set."""
    corpora: Corpora
    chosen_folder: Path | None = None

    @classmethod
    def of(
        cls,
        config: RunConfig,
        overrides: Sequence[str],
        corpora: Corpora,
        space: object = None,
        folder: Path | None = None,
    ) -> "Tunable":
        """Check the space. In the shipped one, an option that the user sets is held fixed."""
        name, options = config.model_name, config.values["model"]
        if (minimised := objective(config)) is None:
            raise TreebenchError(
                f"{name} cannot be tuned: it has no perplexity or other objective, and tuning on "
                "F1 would let gold trees into an unsupervised parser"
            )
        if config.general.out:
            raise TreebenchError("tuning makes many runs: give hydra.sweep.dir=, not out=")
        typed = set(config.provenance.overridden or ())
        given = (typed | typed_options(list(config.variant()))) & set(options)
        path = Path(str(space)).expanduser() if space else shipped_space(config)
        if not space and not path.exists():
            raise TreebenchError(f"{name} has no search space; give hydra.sweeper.space=FILE")
        dimensions = dict(Space.read(path).dimensions)
        if not space:
            # The result of an earlier tuning run is only where this one starts.
            held = (
                typed if config.values["tuned"] else typed | given - _by_preset(config, overrides)
            )
            dimensions = {key: each for key, each in dimensions.items() if key not in held}
            if not dimensions:
                raise TreebenchError(f"every option in {path} is fixed, so none is left to tune")
        for key, dimension in dimensions.items():
            if key not in options or key in ("name", "_target_"):
                raise TreebenchError(f"{path}: {name} has no option {key!r}")
            for value in dimension.examples():
                try:
                    work.with_options(config.values, {key: value}).build_parser()
                except TreebenchError as error:
                    raise TreebenchError(f"{path}: {error}") from None
        return cls(config, minimised, Space(dimensions), given, corpora, folder)

    @cached_property
    def decoding(self) -> list[str]:
        """The model's options that make no difference to a trial."""
        assert self.config.parser_class
        options = self.config.parser_class.decoding_options & self.config.values["model"].keys()
        return sorted(options - self.space.dimensions.keys())

    @cached_property
    def key(self) -> str:
        """A key that is equal for the configs of one command that share their trials."""
        return self._with_space(without(self.config.named_identity(), self._decoding_keys))

    @cached_property
    def folder(self) -> Path:
        """The search's folder, which is named and found in the same way as a run's."""
        if self.chosen_folder:
            return self.chosen_folder
        run = folders.named(self.config)
        parent = Path(self.config.general.runs, "tuning", run.parent.name)
        stem = run.name.rpartition("_")[0]
        new = parent / f"{stem}_{self._with_space(self.config.named_identity())[:8]}"
        if (new / JOURNAL_FILE).exists():
            return new
        stored = (path.parent for path in sorted(parent.glob(f"{stem}_*/{JOURNAL_FILE}")))
        return next(filter(self._is_stored_in, stored), new)

    @property
    def is_stored(self) -> bool:
        return (self.folder / JOURNAL_FILE).exists()

    @property
    def best(self) -> Path:
        return self.folder / BEST_FILE

    def search(self, needs: Needs) -> Search:
        config = self.config
        return Search(
            self.folder,
            self._digest(),
            self.space,
            {key: config.values["model"][key] for key in self.space.dimensions},
            partial(work.run_trial, {**config.values, "force": False}, self.decoding),
            needs,
            config.general.seed,
            self.objective,
            self._former_digests(self.folder),
        )

    def write_best(self, tuning: Tuning) -> None:
        if not (best := tuning.best):
            return
        fixed = {key: self.config.values["model"][key] for key in sorted(self.given)}
        if stored := self._stored_best():
            # Commands that read this file must not get another decoder because we share it.
            fixed = without(fixed, self.decoding) | self.decoding_in_best()
        model = {"name": self.config.model_name, "model": fixed | best.options}
        if not stored.items() >= {"trial": best.number, **model}.items():
            write_yaml(self.best, {"trial": best.number, **best.result(), **model})

    def decoding_in_best(self) -> Options:
        """The decoding options that `tuned=` would set: those of whoever tuned first."""
        options = self._stored_best().get("model", {})
        return {key: options[key] for key in self.decoding if key in options}

    def _stored_best(self) -> dict[str, Any]:
        with suppress(TreebenchError):
            if isinstance((stored := read_yaml(self.best)).get("model"), dict):
                return stored
        return {}

    @property
    def _decoding_keys(self) -> list[str]:
        return [f"model.{option}" for option in self.decoding]

    def _with_space(self, identity: Identity) -> str:
        space = {name: asdict(dimension) for name, dimension in self.space.dimensions.items()}
        return digest([identity, space])

    def _with_space_and_data(self, identity: Identity) -> str:
        return digest([self._with_space(identity), self.corpora.digest(self.config)])[:12]

    def _digest(self, values: Mapping[str, Any] | None = None) -> str:
        """The name of the search, which each line of its journal carries."""
        identity = without(self.config.identity(values), self._decoding_keys)
        return self._with_space_and_data(identity | {"objective": self.objective})

    def _former_digests(self, folder: Path) -> set[str]:
        """What an earlier release may have called the search in this folder."""
        first_trial: Identity = {}
        for path in sorted(folder.glob(f"{TRIALS_FOLDER}/*/{CONFIG_FILE}")):
            with suppress(TreebenchError):
                first_trial = self.config.named_identity(RunConfig.stored(path.parent).values)
                break
        by_path = without(self.config.to_store(), ["file_digests"])
        identities = migrate.former_search_identities(
            self.config.named_identity(by_path), first_trial, [*PATHS, *self._decoding_keys]
        )
        return {self._digest(by_path), *map(self._with_space_and_data, identities)}

    def _is_stored_in(self, folder: Path) -> bool:
        # Without the data nothing can be matched, and the search itself will say what is wrong.
        with suppress(TreebenchError):
            if trials := read_journal(folder):
                found = trials[0].search
                return found == self._digest() or found in self._former_digests(folder)
        return False
