"""Read a bag file from its start, without the index that a recorder writes when it closes.

rosbags needs that index, so a recording that ended in a crash or a power loss is read here.
Each reader stops at the first record that is incomplete.
"""

from __future__ import annotations

import bz2
import contextlib
import io
import sqlite3
import struct
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MAX_RECORD_BYTES = 2**30


class Record(NamedTuple):
    topic: str
    type: str
    received_ns: int
    data: bytes


def recover_records(file: Path) -> Iterator[Record]:
    reader = {".mcap": _read_mcap, ".db3": _read_sqlite}.get(file.suffix, _read_ros1)
    corruption_errors = (
        EOFError,
        LookupError,
        ValueError,
        RuntimeError,
        struct.error,
        zstd.ZstdError,
    )
    with contextlib.suppress(sqlite3.Error, *corruption_errors):
        yield from reader(file)


def _read_length_prefixed(stream: BinaryIO, length_format: str) -> bytes:
    """Read a length in the `struct` format `length_format`, then that many bytes."""
    (length,) = struct.unpack(length_format, stream.read(struct.calcsize(length_format)))
    data = stream.read(min(length, _MAX_RECORD_BYTES))
    if len(data) != length:
        raise EOFError
    return data


def _read_mcap(file: Path) -> Iterator[Record]:
    schema, channel, message, chunk = b"\x03", b"\x04", b"\x05", b"\x06"
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}

    def read_records(stream: BinaryIO) -> Iterator[Record]:
        while opcode := stream.read(1):
            body = io.BytesIO(_read_length_prefixed(stream, "<Q"))
            if opcode == schema:
                (key,) = struct.unpack("<H", body.read(2))
                types[key] = _read_length_prefixed(body, "<I").decode()
            elif opcode == channel:
                key, type_key = struct.unpack("<HH", body.read(4))
                channels[key] = _read_length_prefixed(body, "<I").decode(), types.get(type_key, "")
            elif opcode == message:
                key, _, received_ns, _ = struct.unpack("<HIQQ", body.read(22))
                yield Record(*channels[key], received_ns, body.read())
            elif opcode == chunk:
                body.seek(28)
                decompress = _DECOMPRESSORS[_read_length_prefixed(body, "<I")]
                yield from read_records(io.BytesIO(decompress(_read_length_prefixed(body, "<Q"))))

    with file.open("rb") as stream:
        if stream.read(8).startswith(b"\x89MCAP"):
            yield from read_records(stream)


def _read_ros1(file: Path) -> Iterator[Record]:
    message, chunk, connection = b"\x02", b"\x05", b"\x07"
    connections: dict[bytes, tuple[str, str]] = {}

    def parse_fields(data: bytes) -> dict[bytes, bytes]:
        stream, fields = io.BytesIO(data), {}
        while stream.tell() < len(data):
            name, _, value = _read_length_prefixed(stream, "<I").partition(b"=")
            fields[name] = value
        return fields

    def read_records(stream: BinaryIO) -> Iterator[Record]:
        # A chunk still being written has length 0, so its records simply follow it.
        while start := stream.read(4):
            stream.seek(-len(start), io.SEEK_CUR)
            header, body = (
                parse_fields(_read_length_prefixed(stream, "<I")),
                _read_length_prefixed(stream, "<I"),
            )
            if header[b"op"] == connection:
                type_name = parse_fields(body)[b"type"].decode().replace("/", "/msg/")
                connections[header[b"conn"]] = header[b"topic"].decode(), type_name
            elif header[b"op"] == message:
                seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                yield Record(*connections[header[b"conn"]], seconds * 10**9 + nanoseconds, body)
            elif header[b"op"] == chunk:
                yield from read_records(io.BytesIO(_DECOMPRESSORS[header[b"compression"]](body)))

    with file.open("rb") as stream:
        if stream.read(13) == b"#ROSBAG V2.0\n":
            yield from read_records(stream)


def _read_sqlite(file: Path) -> Iterator[Record]:
    uri = f"{file.absolute().as_uri()}?mode=ro"
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
        # Without this, SQLite refuses a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        rows = database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id")
        for key, received_ns, data in rows:
            name, type_name = topics[key]
            yield Record(name, type_name, received_ns, data)


_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"": bytes,
    b"none": bytes,
    b"bz2": bz2.decompress,
    b"lz4": lz4.frame.decompress,
    b"zstd": zstd.decompress,
}
