"""Downloads, against a server on loopback."""

import hashlib
import io
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import yaml

from answerlens.errors import InputError
from answerlens.io.downloads import download
from answerlens.io.shipped import RESOURCES


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


ZIP = zipped({"set/train.jsonl": "да\n", "set/val.jsonl": "нет\n", "set/test.jsonl": "?"})
SHA256 = hashlib.sha256(ZIP).hexdigest()


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        first = self.path not in self.server.asked
        self.server.asked.append(self.path)
        body = b"<html>Moved</html>" if self.path == "/other" else ZIP
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        cut = self.path == "/cut" or (self.path == "/flaky" and first)
        self.wfile.write(body[:100] if cut else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.asked = []
        server.urls = lambda *names: [f"http://127.0.0.1:{server.server_port}/{n}" for n in names]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_comes_from_the_first_mirror_that_has_it(server, tmp_path):
    output = tmp_path / "new" / "data"
    download(server.urls("gone", "other", "cut", "good", "spare"), SHA256, [], [output])
    assert output.read_bytes() == ZIP
    assert list(output.parent.iterdir()) == [output]
    assert "/spare" not in server.asked


def test_members_go_to_their_outputs_after_a_retry(server, tmp_path):
    members = ["set/val.jsonl", "set/train.jsonl"]
    download(server.urls("flaky"), SHA256, members, [tmp_path / "a", str(tmp_path / "b")])
    assert {p.name: p.read_text("utf-8") for p in tmp_path.iterdir()} == {"a": "нет\n", "b": "да\n"}
    assert server.asked == ["/flaky", "/flaky"]


def test_failures_are_listed_and_leave_nothing(server, tmp_path):
    urls = [*server.urls("cut", "other", "gone"), "mirror/without/scheme"]
    with pytest.raises(InputError) as caught:
        download(urls, SHA256, [], [tmp_path / "data"])
    causes = ["cut short", f"expected sha256:{SHA256} but got", "HTTP 404", "URL protocol"]
    for url, cause in zip(urls, causes, strict=True):
        assert re.search(f"{url}: .*{cause}", str(caught.value))
    assert list(tmp_path.iterdir()) == []


def test_a_missing_member_leaves_none_of_the_others(server, tmp_path):
    members = ["set/train.jsonl", "set/dev.jsonl"]
    with pytest.raises(InputError, match=r"not a zip that holds .*set/dev\.jsonl"):
        download(server.urls("good"), SHA256, members, [tmp_path / "a", tmp_path / "b"])
    assert list(tmp_path.iterdir()) == []


def test_every_shipped_source_is_pinned():
    sources = yaml.safe_load((RESOURCES / "sources.yaml").read_text("utf-8"))
    assert set(sources) == {"muserc", "counterfact", "wikitext"}
    for source in sources.values():
        assert re.fullmatch("[0-9a-f]{64}", source["sha256"])
        assert {url.split(":")[0] for url in source["urls"]} == {"https"}
        assert bool(source["members"]) == source["urls"][-1].endswith(".zip")
