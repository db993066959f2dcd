"""What a student's config says of each teacher, and the config of a teacher that is a model."""

from pathlib import Path
from typing import NamedTuple

from treebench.config.run_config import RunConfig
from treebench.config.sections import General, fields_of
from treebench.eval.predictions.formats import PredictionFile
from treebench.eval.predictions.origin import MadeFrom
from treebench.store.identity import digest
from treebench.store.record import ModelKind, read_record
from treebench.support.cache import digest_files
from treebench.support.errors import TreebenchError

OWN_KEYS = ("model", "trainer", "source", "file_digests")
"""The keys of a teacher's config that do not come from its student's."""


class Teacher(NamedTuple):
    name: str
    """An absolute path, or a model's name."""
    digest: str
    title: str
    kind: ModelKind

    @classmethod
    def at(cls, path: Path) -> "Teacher":
        """A finished run, or a file with a tree for each training sentence."""
        if path.is_file():
            kind = MadeFrom.of(PredictionFile(path)).kind
            return cls(str(path), digest_files([path])[:12], path.name, kind)
        record = read_record(path)
        if record.kind == "oracle" or record.imported:
            raise TreebenchError(
                f"{path} holds test trees but no parser, so it cannot be a teacher; name a file "
                "of trees for the training sentences"
            )
        identity = digest([record.group, record.seed, record.source])[:12]
        return cls(str(path), identity, record.title, record.kind)

    @classmethod
    def of_model(cls, name: str, config: RunConfig) -> "Teacher":
        """A model that is trained with the student's data and seed, which the digest leaves out."""
        if config.parser_class is None:
            raise TreebenchError(f"{name} reads gold trees, so it cannot be a teacher")
        config.build_parser()
        identity = config.named_identity().items()
        own = {k: v for k, v in identity if k.partition(".")[0] in (*OWN_KEYS, "revision")}
        return cls(name, digest(own)[:12], config.title, config.kind)


def teacher_configs(student: RunConfig) -> dict[str, RunConfig]:
    """The run of each teacher that is a model's name."""
    shared = fields_of(General, student.values)
    shared |= {key: student.values[key] for key in ("dataset", "setting")}
    shared |= {"out": None, "force": False, "teacher": None, "train_trees": None, "tuned": None}
    if student.provenance.heads_digest:
        shared["heads_digest"] = student.provenance.heads_digest
    models = student.provenance.teacher_models or {}
    return {name: RunConfig(shared | own) for name, own in models.items()}
