"""Finding a Hugging Face model's files, and loading them without running any code of theirs."""

import importlib
import logging
import os
from pathlib import Path
from typing import Any

from treebench.support.errors import TreebenchError, complaint

log = logging.getLogger(__name__)

# Settings, vocabularies and weights. Neither code nor pickles.
_PATTERNS = ["*.json", "*.txt", "*.model", "*.safetensors"]


def model_folder(name: str, option: str) -> Path:
    """A local folder, or else the named model's in Hugging Face's cache, which serves offline.

    `option` is the key of the config that gave the name, for messages.
    """
    # Unlike pathlib's, these do not raise for an unknown user or an overlong name.
    if os.path.exists(path := os.path.expanduser(name)):  # noqa: PTH110, PTH111
        return Path(path).absolute()
    hub = _library("huggingface_hub")
    _library("huggingface_hub.utils").disable_progress_bars()
    log.info("fetching %s, unless it is in Hugging Face's cache", name)
    try:
        try:
            folder = hub.snapshot_download(name, allow_patterns=_PATTERNS, ignore_patterns=["*/*"])
            if any(Path(folder).glob("*.safetensors")):
                return Path(folder)
        except Exception as error:  # The classes vary with the version of its HTTP client.
            log.debug("%s: no list of its files (%s)", name, error)
        # A mirror may serve files without listing them. transformers asks for each by its name.
        folder = Path(hub.hf_hub_download(name, "config.json")).parent
        transformers = _transformers()
        transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        transformers.AutoModel.from_pretrained(name, trust_remote_code=False, use_safetensors=True)
        return folder
    except Exception as error:
        raise TreebenchError(
            f"{option}={name} is no file, and no Hugging Face model of that name could be "
            f"fetched ({complaint(error)})"
        ) from None


def model_files(folder: Path) -> list[Path]:
    """All the files that the model's output depends on."""
    if not (folder / "config.json").exists() or not any(folder.glob("*.safetensors")):
        raise TreebenchError(
            f"{folder}: a Hugging Face model is a folder with config.json and weights as "
            ".safetensors (pickled weights are never loaded)"
        )
    return sorted(path for pattern in _PATTERNS for path in folder.glob(pattern))


def load_model(folder: Path, **options: Any) -> tuple[Any, Any]:
    """The tokeniser, and the encoder in float32. The options go to `from_pretrained`."""
    transformers = _transformers()
    safely = {"trust_remote_code": False, "local_files_only": True}
    model, report = transformers.AutoModel.from_pretrained(
        folder, use_safetensors=True, output_loading_info=True, **safely, **options
    )
    # These would be filled at random. The pooler, which many checkpoints lack, is not used.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise TreebenchError(f"{folder}: the weights lack {missing[0]}")
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder, **safely)
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    return tokeniser, model.float().eval().requires_grad_(False)


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise TreebenchError(
            "Hugging Face models need transformers: pip install '.[vectors]' in treebench's clone"
        ) from None


def _transformers() -> Any:
    transformers = _library("transformers")
    # It would list the unused heads of the model. What is missing is checked in `load_model`.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers
