"""Fetching an input that the config names by its URL."""

from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from tqdm import tqdm
from urllib3.exceptions import HTTPError

from ewasmi import __version__
from ewasmi.errors import InputError
from ewasmi.io.files import atomic

TIMEOUT_SECONDS = 120
RETRIES = urllib3.Retry(
    total=14,
    connect=3,
    read=3,
    status=3,
    other=0,
    redirect=10,
    backoff_factor=1,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
    retry_after_max=120,
)
_REMEDY = "Try again, or download the file yourself and give its path in the config."


def download(url: str, path: Path) -> None:
    """Save an http or https URL, with a progress bar. A download that fails leaves no file."""
    if urlsplit(url).scheme not in ("http", "https"):
        raise InputError(
            f"{url} is not an http or https address. GEO serves its ftp:// files by https:// too."
        )
    headers = {"User-Agent": f"ewasmi/{__version__}"}
    try:
        with _connections(url) as pool, atomic(path) as temporary, temporary.open("wb") as file:
            response = pool.request(
                "GET", url, headers=headers, preload_content=False, retries=RETRIES, timeout=TIMEOUT_SECONDS
            )
            if response.status != 200:
                raise InputError(
                    f"{url} answered {response.status} ({response.reason}). Check the address. {_REMEDY}"
                )
            if response.headers.get("Content-Type", "").lower().startswith("text/html"):
                raise InputError(
                    f"{url} is a web page, not a data file. Give the address of the file itself."
                )
            size = response.length_remaining
            with tqdm(total=size, desc="Downloading", unit="B", unit_scale=True, delay=1) as bar:
                try:
                    for chunk in response.stream(1 << 20, decode_content=False):
                        bar.update(file.write(chunk))
                except HTTPError:
                    of = f" of {size:,}" if size else ""
                    raise InputError(
                        f"{url} stopped after {response.tell():,}{of} bytes. {_REMEDY}"
                    ) from None
            if not file.tell():
                raise InputError(f"{url} is empty. {_REMEDY}")
    except HTTPError as error:
        raise InputError(
            f"{url} could not be downloaded ({getattr(error, 'reason', error)}). {_REMEDY}"
        ) from None


def _connections(url: str) -> urllib3.PoolManager:
    """Return a connection pool, which uses any proxy that the environment names, as clusters often need."""
    address = urlsplit(url)
    proxy = getproxies().get(address.scheme)
    if not proxy or proxy_bypass(address.netloc):
        return urllib3.PoolManager()
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    login = urllib3.util.parse_url(proxy).auth
    headers = urllib3.make_headers(proxy_basic_auth=login and unquote(login))
    return urllib3.ProxyManager(proxy, proxy_headers=headers)
