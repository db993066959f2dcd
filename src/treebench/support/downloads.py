"""Fetching a file over HTTP, with patience for a busy server."""

from functools import cache
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from treebench.support.errors import TreebenchError
from treebench.support.files import atomic

# The pauses add up to about two minutes, unless the server's Retry-After header asks for others.
RETRY = Retry(
    total=7,
    connect=1,
    backoff_factor=1,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
)
_TIMEOUT_S = 30


def fetch(url: str, path: Path, cure: str) -> None:
    """Save the URL's content as `path`, unless that exists. `cure` ends the error message."""
    if path.exists():
        return
    try:
        with _session().get(url, stream=True, timeout=_TIMEOUT_S) as response:
            response.raise_for_status()
            with atomic(path) as partial, partial.open("wb") as file:
                file.writelines(response.iter_content(1 << 20))
    except requests.RequestException as error:
        answer = error.response
        cause = type(error).__name__ if answer is None else f"{answer.status_code} {answer.reason}"
        raise TreebenchError(f"could not download {url} ({cause}); {cure}") from None


@cache
def _session() -> requests.Session:
    """One session serves all files, so that they share a connection."""
    session = requests.Session()
    for scheme in "http://", "https://":
        session.mount(scheme, HTTPAdapter(max_retries=RETRY))
    return session
