"""A client that adds as little as it can: the body is built beforehand, on an open connection."""

import http.client
import statistics
import time
from dataclasses import dataclass

import httpx
import orjson


@dataclass
class Upload:
    path: str
    body: bytes
    content_type: str = "application/octet-stream"

    @classmethod
    def of(cls, path, **parts):
        files = [
            (field, (f"{field}-{number}", content))
            for field, given in parts.items()
            for number, content in enumerate(given if isinstance(given, list) else [given])
        ]
        request = httpx.Request("POST", "http://127.0.0.1", files=files)
        return cls(path, request.read(), request.headers["content-type"])


class Client:
    def __init__(self, port):
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)

    def exchange(self, upload):
        self._connection.request(
            "POST", upload.path, upload.body, {"Content-Type": upload.content_type}
        )
        response = self._connection.getresponse()
        return response.status, response.read()

    def send(self, upload):
        status, body = self.exchange(upload)
        assert status == 200, body[:500]
        return orjson.loads(body)


def timed(work, repeats):
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), result


def recording(function, seconds):
    """The function, adding the time of each call to ``seconds``."""

    def recorded(*arguments, **keywords):
        took, result = timed(lambda: function(*arguments, **keywords), 1)
        seconds.append(took)
        return result

    return recorded


def print_table(header, rows):
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
