"""The files and the verb, without a browser."""

import json
import os
import re
import subprocess
import sys
from urllib.request import urlopen

from starlette.testclient import TestClient

from engrain import Memory
from engrain.server import web_app
from engrain.server.app import create_app
from engrain.server.keys import Keys


def test_the_files_need_no_key_and_come_with_a_strict_policy():
    with Memory(":memory:", embedder="none") as memory:
        Keys(memory).create(["*"])
        client = TestClient(create_app(memory), base_url="http://127.0.0.1")
        assert client.get("/v1/me").status_code == 401
        for path in (*web_app.VIEWS, "/ui/app.js"):
            policy = client.get(path).headers["content-security-policy"]
            assert policy.startswith("default-src 'none'")
            assert not re.search(r"unsafe|\*|:", policy)
        script = client.get("/ui/app.js")
        assert script.headers["content-type"] == "text/javascript; charset=utf-8"
        assert client.get("/ui/app.js", headers={"If-None-Match": script.headers["etag"]}).status_code == 304
        assert client.get("/ui/%2e%2e/web_app.py").status_code == 404


def test_the_server_and_the_app_know_the_same_views():
    drawn = re.findall(r'^  "(/[\w-]*)": \{', (web_app.FOLDER / "app.js").read_text("utf-8"), re.MULTILINE)
    assert tuple(drawn) == web_app.VIEWS


def test_ui_serves_and_opens_a_browser_and_a_second_one_uses_that_server(tmp_path):
    browser = tmp_path / "browser.py"
    browser.write_text("import sys; print('opened', sys.argv[1], file=sys.stderr)")
    env = os.environ | {"BROWSER": f'"{sys.executable}" "{browser}" %s', "ENGRAIN_RUN_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "engrain", "--embedder", "none", "ui"]
    with subprocess.Popen([*command, "--port", "0"], env=env, stderr=subprocess.PIPE, text=True) as first:
        try:
            url = next(line.split()[1] for line in first.stderr if line.startswith("opened"))
            with urlopen(url, timeout=60) as page:
                assert b"<title>Engrain</title>" in page.read()
            again = [*command, "--scope", "ana/work", "--json"]
            second = subprocess.run(again, env=env, capture_output=True, text=True, timeout=60, check=True)
            assert json.loads(second.stdout) == {"url": f"{url}/?scope=ana%2Fwork", "pid": first.pid}
            assert f"opened {url}/?scope=ana%2Fwork" in second.stderr
        finally:
            first.terminate()
    assert first.returncode == 0
