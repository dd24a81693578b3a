"""ClickHouse's own engine, from chdb, behind as much of ClickHouse's HTTP interface as its Rust client uses.

Run it as `clickhouse_front.py PORT DIR`. A GET takes the queries that it has lately run, one a line.
"""

import re
import struct
import sys
from collections import deque
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import chdb
import lz4.block  # type: ignore[import-untyped]

OF_THE_PROTOCOL = {"query", "compress", "decompress", "default_format", "database", "wait_end_of_query"}
CHECKSUM_BYTES = 16
HEADER = struct.Struct("<BII")
recent: deque[str] = deque(maxlen=100)


def decompress(blocks: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(blocks):
        at += CHECKSUM_BYTES
        _, packed, plain = HEADER.unpack_from(blocks, at)
        yield lz4.block.decompress(blocks[at + HEADER.size : at + packed], uncompressed_size=plain)
        at += packed


class Front(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self) -> None:
        super().setup()
        self.engine = chdb.connect(sys.argv[2])
        self.prepared: list[str] = []

    def finish(self) -> None:
        self.engine.close()
        super().finish()

    def body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", ""):
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def run(self, options: dict[str, str], body: bytes) -> bytes:
        settings = [f"SET {name} = '{options[name]}'" for name in sorted(options.keys() - OF_THE_PROTOCOL)]
        statements = [*settings, f"USE {options.get('database', 'default')}"]
        if statements != self.prepared:
            for statement in statements:
                self.engine.query(statement)
            self.prepared = statements
        if insert := re.fullmatch(r"(INSERT .*) FORMAT (\w+)", options.get("query", ""), re.DOTALL):
            with self.engine.send_insert(*insert.groups()) as rows:
                for block in decompress(body) if options.get("decompress") == "1" else [body]:
                    rows.append(block)
                rows.finish()
            return b""
        query = options.get("query") or body.decode()
        recent.append(query)
        return self.engine.query(query, options.get("default_format", "TSV")).bytes()

    def do_GET(self) -> None:
        self.send_response(200)
        self.answer("\n".join(recent.popleft() for _ in range(len(recent))).encode())

    def do_POST(self) -> None:
        options, body = dict(parse_qsl(urlsplit(self.path).query)), self.body()
        try:
            answer = self.run(options, body)
            self.send_response(200)
        except RuntimeError as error:
            answer = str(error).encode()
            self.send_response(500)
            self.send_header("x-clickhouse-exception-code", "1")
        self.answer(answer)

    def answer(self, answer: bytes) -> None:
        self.send_header("content-length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


if __name__ == "__main__":
    # The engine runs for as long as one connection to it is open.
    with chdb.connect(sys.argv[2]):
        ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Front).serve_forever()
