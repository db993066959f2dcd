"""From Hydra's config to a checked description of one run."""

from treebench.config.composing import compose, resolve
from treebench.config.run_config import RunConfig
from treebench.store.identity import digest

__all__ = ["RunConfig", "compose", "digest", "resolve"]
