"""An MCP client as a Python program would have it, whose own JSON work is on the clock.

Its arguments start a server. For each path on standard input it prints the nanoseconds that a read took, and the text.
"""

import itertools
import json
import subprocess
import sys
import time
from typing import Any


class Server:
    def __init__(self, command: list[str]) -> None:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin and process.stdout
        self.requests = process.stdin
        self.replies = process.stdout
        self.ids = itertools.count(1)

    def send(self, message: dict[str, Any]) -> None:
        self.requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.requests.flush()

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self.send({"id": next(self.ids), "method": method, "params": params})
        return json.loads(self.replies.readline())["result"]


def main() -> None:
    server = Server(sys.argv[1:])
    client = {"name": "bench", "version": "1"}
    server.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    server.send({"method": "notifications/initialized"})
    for line in sys.stdin:
        call = {"name": "read_text_file", "arguments": {"path": line.rstrip("\n")}}
        start = time.perf_counter_ns()
        result = server.request("tools/call", call)
        nanoseconds = time.perf_counter_ns() - start
        print(json.dumps([nanoseconds, result["content"][0]["text"]]), flush=True)


main()
