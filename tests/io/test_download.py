import gzip
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import yaml

from ewasmi.cohort.matching import match_samples
from ewasmi.cohort.variables import take_variable
from ewasmi.config.inputs import MatrixOptions
from ewasmi.config.load import load_config
from ewasmi.config.variables import VariableSpec
from ewasmi.errors import InputError
from ewasmi.io.download import download
from ewasmi.io.matrices import open_matrix
from ewasmi.io.tables import read_table
from ewasmi.workflow.prepare import prepare
from ewasmi.workflow.run import Run

SMOKING = "smoking (0, 1 and 2, which represent never, former and current smokers)"
SERIES = gzip.compress(
    f"""!Series_title\t"Made up, in the layout of GSE50660"
!Sample_geo_accession\t"GSM3"\t"GSM1"\t"GSM2"
!Sample_characteristics_ch1\t"{SMOKING}: 2"\t"{SMOKING}: 0"\t"{SMOKING}: 1"
!Sample_characteristics_ch1\t"age: 50"\t"age: 61"\t"age: 44"
!Sample_characteristics_ch1\t"gender: Male"\t"gender: Female"\t"gender: Male"
!series_matrix_table_begin
"ID_REF"\t"GSM3"\t"GSM1"\t"GSM2"
"cg00000001"\t0.3\t0.1\t0.2
"cg00000002"\t0.6\tnull\t0.5
!series_matrix_table_end
""".encode()
)


ASKED = Counter()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        ASKED[self.path] += 1
        busy = self.path == "/busy" and ASKED[self.path] == 1
        body = SERIES[:-30] if self.path.startswith("/mended") and ASKED[self.path] == 1 else SERIES
        self.send_response(503 if busy else {"/absent": 404, "/moved": 302}.get(self.path, 200))
        self.send_header("Location", "/series")
        self.send_header("Content-Type", "text/html" if self.path == "/page" else "application/x-gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(SERIES[:40] if self.path == "/cut" else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_the_shipped_config_reads_a_downloaded_series_matrix(server, tmp_path):
    config = yaml.safe_load((Path(__file__).parents[2] / "config/gse50660.yaml").read_text())
    path = tmp_path / config["methylation"].rpartition("/")[2]
    download(f"{server}/moved", path)
    assert path.read_bytes() == SERIES
    table = read_table(path)
    matrix = open_matrix(path, MatrixOptions(), table["geo_accession"])
    matched = match_samples({path.name: table}, matrix.samples, "auto")
    smoking, sex = (
        take_variable(matched, name, VariableSpec(**config["variables"][name])) for name in ("smoking", "sex")
    )
    assert (smoking.levels, smoking.values.tolist()) == (("never", "former", "current"), [0, 1, 2])
    assert (sex.levels, sex.values.tolist()) == (("Female", "Male"), [0, 1, 1])
    ((_, values),) = matrix.blocks()
    np.testing.assert_array_equal(values[:, matched.columns], [[0.1, 0.2, 0.3], [np.nan, 0.5, 0.6]])


@pytest.mark.parametrize(
    ("name", "message"), [("absent", "answered 404"), ("page", "a web page"), ("cut", "stopped after 40 of")]
)
def test_a_failed_download_leaves_no_file(server, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        download(f"{server}/{name}", tmp_path / "series.txt.gz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "asked", "times"), [("busy", "/busy", 2), ("b\u00eata 1", "/b%C3%AAta%201", 1)]
)
def test_a_busy_server_and_an_address_with_an_accent(server, tmp_path, name, asked, times):
    download(f"{server}/{name}", tmp_path / "series")
    assert ((tmp_path / "series").read_bytes(), ASKED[asked]) == (SERIES, times)


def test_a_bad_download_is_not_kept(server, tmp_path):
    url = f"{server}/mended.txt.gz"
    keys = {"methylation": url, "samples": url, "model": "age", "exposure": "age"}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(keys))
    run = Run(load_config(tmp_path / "config.yaml"))
    path = run.config.output / next(iter(run.downloads))
    download(url, path)
    with pytest.raises(InputError, match=f"{url} .*cut short.* The next run downloads it again"):
        prepare(run.settings, Path(run.store))
    assert not path.exists()


def test_only_web_addresses_are_fetched(tmp_path):
    (tmp_path / "local").write_text("x")
    with pytest.raises(InputError, match="not an http or https address"):
        download((tmp_path / "local").as_uri(), tmp_path / "copy")
