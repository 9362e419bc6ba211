"""Files at pinned addresses, fetched once."""

import os
import shutil
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from guardsmith.errors import GuardsmithError, brief
from guardsmith.support.console import note
from guardsmith.support.storage import digest

TIMEOUT_SECONDS = 20


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser() / "guardsmith" / "downloads"


def download(url: str, advice: str) -> Path:
    cache = cache_folder()
    path = cache / f"{digest(url)}{''.join(Path(url).suffixes[-2:])}"
    if path.exists():
        return path
    if not url.startswith(("https://", "http://")):
        raise GuardsmithError(f"{url} is not a web address. {advice}")
    note(f"Downloading {url}")
    cache.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.partial")
    try:
        with urlopen(url, timeout=TIMEOUT_SECONDS) as reply, draft.open("wb") as file:
            shutil.copyfileobj(reply, file)
            if reply.length:
                raise OSError("the connection closed early")
        draft.replace(path)
    except (OSError, HTTPException) as error:
        raise GuardsmithError(f"Cannot download {url} ({brief(error)}). {advice}") from error
    finally:
        draft.unlink(missing_ok=True)
    return path
