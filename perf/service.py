"""Text requests to a loopback server with 200 ms of latency, at --concurrency 32. Exits 1 if a target is missed."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from measure import verdict

LATENCY_SECONDS, CONCURRENCY = 0.2, 32
LEAST_SHARE, MOST_GROWTH, MOST_GIGABYTES = 0.9, 12, 1.5
REPLY = json.dumps({"choices": [{"message": {"content": "A"}, "finish_reason": "stop"}]}).encode()

arrivals: list[float] = []


class Slow(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        arrivals.append(time.perf_counter())
        time.sleep(LATENCY_SECONDS)
        head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(REPLY)}\r\n\r\n"
        self.wfile.write(head.encode() + REPLY)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def run(items: int, port: int) -> tuple[float, float, float]:
    """The whole command's seconds and peak gigabytes, and its rate while asking as a share of the highest."""
    arrivals.clear()
    with tempfile.TemporaryDirectory() as data:
        options = {f"a{at}": text for at, text in enumerate(("glad", "sad", "bored", "afraid"))}
        records = (
            {"qid": f"q{n}", "q": f"Number {n}?", "vid_name": f"v{n // 6}", "answer_idx": hash((n,)) % 4, **options}
            for n in range(items)
        )
        Path(data, "qa_val.json").write_text("".join(json.dumps(record) + "\n" for record in records))
        command = ["run", "social_iq", "--data", data, "--inputs", "none", "--concurrency", str(CONCURRENCY)]
        command += ["--model", f"openai:m@http://127.0.0.1:{port}/v1", "--out", f"{data}/run"]
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "roomread", *command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status or len(arrivals) != items:
        raise RuntimeError(f"the run ended with status {status}, after {len(arrivals)} requests")
    rate = items / (arrivals[-1] + LATENCY_SECONDS - arrivals[0])
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return time.perf_counter() - start, peak, rate / (CONCURRENCY / LATENCY_SECONDS)


def main() -> int:
    ThreadingHTTPServer.request_queue_size = 256
    with ThreadingHTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        few, many = (run(items, server.server_port) for items in (2_000, 20_000))
        server.shutdown()
    for items, (seconds, peak, share) in (("2,000", few), ("20,000", many)):
        print(f"{items:>6} items {seconds:6.1f} s  {peak:.2f} GB  {share:.1%} of the highest rate")
    share, growth = min(few[2], many[2]), many[0] / few[0]
    met = [
        verdict(f"at least {LEAST_SHARE:.0%} of the highest rate", f"{share:.1%}", share >= LEAST_SHARE),
        verdict(f"ten times the items in at most {MOST_GROWTH} times as long", f"{growth:.1f}", growth <= MOST_GROWTH),
        verdict(f"under {MOST_GIGABYTES} GB", f"{many[1]:.2f} GB", many[1] < MOST_GIGABYTES),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
