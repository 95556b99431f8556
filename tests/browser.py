"""Opening a page in headless Chromium."""

import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


class Opened(NamedTuple):
    dom: str  # the document as the browser built it
    messages: list[str]  # the console: errors, and whatever the page's own policy blocked
    requests: list[str]  # paths asked of the server, besides the page


def open_page(html, folder):
    """Serve `html` on loopback and load it. Skips the test where there is no browser."""
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if browser is None:
        pytest.skip("Chromium is not on PATH")
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(html.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        options = [f"--user-data-dir={folder}/profile", "--enable-logging=stderr", "--dump-dom"]
        try:
            run = subprocess.run(
                [browser, *_FLAGS, *options, f"http://127.0.0.1:{server.server_port}/"],
                capture_output=True,
                encoding="utf-8",
                timeout=240,
                check=True,
            )
        finally:
            server.shutdown()
    messages = [line for line in run.stderr.splitlines() if ":CONSOLE" in line]
    return Opened(run.stdout, messages, [path for path in paths if path != "/"])
