"""Serving the app on loopback, in a process of its own."""

import contextlib
import os
import socket
import subprocess
import sys
import time
import urllib.request

#: Opens an address without any proxy.
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


@contextlib.contextmanager
def serving(command, folder, **environment):
    """Run Python with these arguments, in which PORT stands for a free port, and give the app's address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    local = {"GRADIO_SERVER_PORT": str(port), "GRADIO_TEMP_DIR": str(folder / "gradio"), "no_proxy": "127.0.0.1"}
    with (folder / "app.log").open("w") as log:
        words = [str(word).replace("PORT", str(port)) for word in command]
        server = subprocess.Popen(
            [sys.executable, *words], cwd=folder, env={**os.environ, **local, **environment}, stdout=log, stderr=log
        )
    try:
        while True:
            assert server.poll() is None, (folder / "app.log").read_text()
            with contextlib.suppress(OSError):
                fetch(f"http://127.0.0.1:{port}/config").close()
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()
