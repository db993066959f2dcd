import logging
import os
import pickle
import tempfile

import pytest

# Before torch or numpy loads: the tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# One cache for the whole test run, and never the user's. Workers and commands inherit it.
if "TREEBENCH_CACHE" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="treebench-tests-")
    os.environ["TREEBENCH_CACHE"] = _cache.name


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def pretend_gpu():
    """The pretend GPU's `Device`, switched on for the test."""
    from tests.pretend_cuda.device import pretend_cuda, why_unavailable

    if reason := why_unavailable():
        pytest.skip(reason)
    with pretend_cuda() as device:
        yield device


@pytest.fixture(autouse=True)
def _gpu_if_marked(request):
    if request.node.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            request.getfixturevalue("pretend_gpu")


@pytest.fixture(autouse=True)
def _log_as_at_the_start():
    """A command that is called in this process takes the log over, which would mislead `caplog`.

    It is undone before each test, not after: a module's fixtures call commands outside any test.
    """
    logger = logging.getLogger("treebench")
    logger.handlers.clear()
    logger.propagate = True
    logger.setLevel(logging.NOTSET)


@pytest.fixture(autouse=True, scope="session")
def _shipped_configs_read_once():
    """Hydra parses every YAML file again for each config, which is half of composing it."""
    from hydra._internal.config_repository import ConfigRepository

    from treebench.config.overrides import CONF

    load, loaded = ConfigRepository.load_config, {}

    def load_config(repository, config_path):
        # Files of a test's own may change, so a search path with such a folder is not cached.
        sources = tuple(source.path for source in repository.sources)
        if any(path.startswith("/") and path != str(CONF) for path in sources):
            return load(repository, config_path)
        if (key := (sources, config_path)) not in loaded:
            if (found := load(repository, config_path)) is None:
                return None
            loaded[key] = pickle.dumps(found)
        return pickle.loads(loaded[key])  # A copy, since Hydra changes what it gets.

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ConfigRepository, "load_config", load_config)
        yield
