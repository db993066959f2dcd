"""The vectors of the words that are needed, each read from its source once on a machine."""

import hashlib
import json
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file
from torch import Tensor

from treebench.data.vocabulary import UNKNOWN
from treebench.parsers.shared.neural.faults import naming_faults
from treebench.parsers.shared.storage import is_intact, with_checksum, write_arrays
from treebench.parsers.shared.vectors.names import local_path, open_source
from treebench.parsers.shared.vectors.source import Matrix
from treebench.support.errors import TreebenchError
from treebench.support.files import cache_folder, read_json, write_json
from treebench.support.locks import holding

log = logging.getLogger(__name__)

FORMAT = 1
"""The format of `vectors.json`."""
CACHE_FORMAT = 2
"""The format of the cache's files. Raise it also if a reader comes to give other vectors."""

_RECORD = "vectors.json"


class WordVectors:
    """A frozen vector for any word. A word that the source lacks gets zeros.

    Sources always compute on the CPU, so that neither the cache nor a result depends on which
    device asked first.
    """

    def __init__(self, name: str, device: torch.device, *, location: str | None = None) -> None:
        self.name, self.device = name, device
        self._location = local_path(location or name)
        self._source = open_source(location or name)
        self._known: dict[str, Matrix] = {}
        self._digest: str | None = None

    @cached_property
    def dimension(self) -> int:
        return self.of([UNKNOWN]).shape[1]

    @property
    def digest(self) -> str:
        """SHA-256 over the contents of the source's files, wherever they lie."""
        if self._digest is None:
            whole = hashlib.sha256()
            for path in self._source.files:
                try:
                    with path.open("rb") as file:
                        whole.update(hashlib.file_digest(file, "sha256").digest())
                except OSError as error:
                    raise TreebenchError(f"{path}: {error.strerror}") from None
            self._digest = whole.hexdigest()
        return self._digest

    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "digest": self.digest, "dimension": self.dimension}

    def of(self, words: Sequence[str]) -> Tensor:
        """[word, dimension]"""
        self.look_up(words)
        return torch.from_numpy(np.stack([self._known[word] for word in words])).to(self.device)

    def look_up(self, words: Iterable[str]) -> None:
        """Have these words ready. Name all at once, as any new one may cost a pass over a file."""
        new = {word for word in words if word not in self._known}
        if not new:
            return
        if not self._source.files:
            self._read(new)
            return
        try:
            path = self._cache_file()
            # One job of a sweep reads the source, while the others wait for its result.
            with holding(Path(f"{path}.lock")):
                self._recall(path)
                if new := {word for word in new if word not in self._known}:
                    log.info("looking up %d words in %s", len(new), self.name)
                    self._read(new)
                    self._remember(path)
        except OSError as error:
            raise TreebenchError(
                f"{error.filename or cache_folder()}: {error.strerror}, while caching word "
                "vectors; TREEBENCH_CACHE chooses the folder"
            ) from None

    def report_coverage(self, tokens: Sequence[str]) -> float:
        """Log and return the share of the tokens that have a vector. None at all is an error."""
        self.look_up(tokens)
        types = set(tokens)
        found = {word for word in types if self._known[word].any()}
        if not found:
            raise TreebenchError(f"{self.name} has a vector for none of the training words")
        coverage = sum(token in found for token in tokens) / len(tokens)
        log.log(
            logging.WARNING if coverage < 0.5 else logging.INFO,
            "%s has vectors for %.1f%% of the training tokens (%d of %d words); the rest get zeros",
            *(self.name, 100 * coverage, len(found), len(types)),
        )
        return coverage

    def save(self, folder: Path) -> None:
        """Record which vectors these are. The vectors themselves stay with their source."""
        location = self._location and str(self._location)
        write_json(folder / _RECORD, {"format": FORMAT, **self.identity(), "path": location})

    def check(self, folder: Path) -> None:
        """Refuse if the folder has a record of other vectors."""
        path = folder / _RECORD
        if path.exists() and read_json(path, FORMAT).get("digest") != self.digest:
            raise TreebenchError(
                f"{folder}: the vectors in {self.name} are not those that it was trained with"
            )

    @classmethod
    def load(cls, folder: Path, name: str, device: torch.device) -> Self:
        """The vectors called `name`, provided that they are the ones recorded in the folder."""
        saved = read_json(folder / _RECORD, FORMAT)
        # A relative path may have been meant from another working directory.
        was_at = saved.get("path")
        is_elsewhere = isinstance(was_at, str) and not local_path(name) and local_path(was_at)
        vectors = cls(name, device, location=was_at if is_elsewhere else None)
        vectors.look_up([UNKNOWN])  # The cache spares it the digest of a large file.
        vectors.check(folder)
        return vectors

    def _read(self, words: set[str]) -> None:
        ordered = sorted(words)
        with naming_faults(torch.device("cpu")), torch.autocast("cpu", enabled=False):
            matrix = self._source.embed(ordered)
        if not np.isfinite(matrix).all():
            raise TreebenchError(f"{self.name}: some of the vectors are not finite")
        self._known.update(zip(ordered, matrix, strict=True))

    def _cache_file(self) -> Path:
        """The path of the cache file, whose name changes whenever a source file does."""
        stamps = [
            (str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            for path in self._source.files
            for status in [path.stat()]
        ]
        key = hashlib.sha256(json.dumps(stamps).encode()).hexdigest()[:32]
        return cache_folder() / "vectors" / f"words-{CACHE_FORMAT}-{key}.safetensors"

    def _recall(self, path: Path) -> None:
        if not path.exists():
            return
        with suppress(SafetensorError, KeyError, TypeError, ValueError):
            arrays = load_file(path)
            facts = json.loads(arrays.pop("facts").tobytes())
            if is_intact(facts, arrays):
                self._digest = facts["digest"]
                self._known.update(zip(facts["words"], arrays["vectors"], strict=True))
                return
        log.warning("%s: this cache file is damaged, so it is made again", path)

    def _remember(self, path: Path) -> None:
        arrays = {"vectors": np.stack([*self._known.values()])}
        facts = {"format": CACHE_FORMAT, "digest": self.digest, "words": list(self._known)}
        # The facts are stored as an array, since the words may not fit in a safetensors header.
        text = json.dumps(with_checksum(facts, arrays)).encode()
        write_arrays(path, {"facts": np.frombuffer(text, np.uint8), **arrays})
