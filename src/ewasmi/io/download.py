"""Fetching an input that the config names by its URL."""

import urllib.request
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit

from tqdm import tqdm

from ewasmi import __version__
from ewasmi.errors import InputError
from ewasmi.io.files import atomic

TIMEOUT_SECONDS = 120
_REMEDY = "Try again, or download the file yourself and give its path in the config."


def download(url: str, path: Path) -> None:
    """Save an http or https URL, with a progress bar. A download that fails leaves no file."""
    if urlsplit(url).scheme not in ("http", "https"):
        raise InputError(
            f"{url} is not an http or https address. GEO serves its ftp:// files by https:// too."
        )
    try:
        request = urllib.request.Request(url, headers={"User-Agent": f"ewasmi/{__version__}"})
        with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response, atomic(path) as temporary:
            if response.headers.get_content_type() == "text/html":
                raise InputError(
                    f"{url} is a web page, not a data file. Give the address of the file itself."
                )
            size = response.length
            bar = tqdm(total=size, desc="Downloading", unit="B", unit_scale=True, delay=1)
            with bar, temporary.open("wb") as file:
                while chunk := response.read(1 << 20):
                    file.write(chunk)
                    bar.update(len(chunk))
                # A connection that closes early looks like the end of the file.
                if size is not None and file.tell() != size:
                    raise InputError(f"{url} stopped after {file.tell():,} of {size:,} bytes. {_REMEDY}")
    except HTTPError as error:
        raise InputError(
            f"{url} answered {error.code} ({error.reason}). Check the address. {_REMEDY}"
        ) from None
    except (OSError, HTTPException) as error:
        raise InputError(
            f"{url} could not be downloaded ({getattr(error, 'reason', error)}). {_REMEDY}"
        ) from None
