"""The storage files of a bag, read one at a time through rosbags.

metadata.yaml is not used: an interrupted recorder has not written it, and the files contain
everything that is needed.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import logging
import re
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from actrec_ros.errors import ImageError, RecordingError
from actrec_ros.recordings.recovery import Record, recover_records, zstd

logger = logging.getLogger(__name__)

_ROS2_NAME = re.compile(r"[^.].*\.(mcap|db3)(\.zstd)?")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_SAMPLE_COUNT = 3


@dataclass
class Topic:
    type: str
    message_count: int = 0
    samples: list[Record] = field(default_factory=list)  # Its first few messages.


class BagFiles:
    def __init__(self, path: Path) -> None:
        self._files = _list_storage_files(path) if path.is_dir() else [path]
        self._is_ros2 = bool(_ROS2_NAME.fullmatch(self._files[0].name))
        self._damaged_files: set[Path] = set()

    def scan_topics(self, types: Collection[str]) -> tuple[dict[str, Topic], float]:
        """Return the non-empty topics of the given types, and the bag's duration in seconds."""
        topics: dict[str, Topic] = {}
        times_ns: list[int] = []
        for file in self._files:
            with (
                _open_decompressed(file) as readable_path,
                self._open_reader(file, readable_path) as reader,
            ):
                if reader is None:
                    times_ns += _scan_records(file, recover_records(readable_path), types, topics)
                elif reader.message_count:
                    times_ns += reader.start_time, reader.end_time
                    _scan_index(file, reader, types, topics)
        if not times_ns and self._damaged_files:
            raise RecordingError(
                f"{self._files[0]}: not a bag, or truncated before its first message"
            )
        return topics, _compute_duration_s(times_ns)

    def read_records(self, topic: str) -> Iterator[Record]:
        for file in self._files:
            with (
                _open_decompressed(file) as readable_path,
                self._open_reader(file, readable_path) as reader,
            ):
                if reader is None:
                    yield from (
                        record for record in recover_records(readable_path) if record.topic == topic
                    )
                else:
                    yield from _read_indexed_records(file, reader, topic)

    def deserialize_record(self, record: Record) -> Any:
        try:
            if not self._is_ros2:
                return _get_typestore(Stores.ROS1_NOETIC).deserialize_ros1(record.data, record.type)
            is_compressed = record.data[:4] == _ZSTD_MAGIC
            data = zstd.decompress(record.data) if is_compressed else record.data
            return _get_typestore(Stores.ROS2_HUMBLE).deserialize_cdr(data, record.type)
        except Exception as error:  # Damaged bytes can make the generated code fail in any way.
            raise ImageError(f"its {len(record.data)} bytes are not a {record.type}") from error

    @contextlib.contextmanager
    def _open_reader(self, file: Path, readable_path: Path) -> Iterator[Any]:
        """An open rosbags reader, or None for a file that was not closed properly."""
        with contextlib.ExitStack() as stack:
            reader = None
            # rosbags would overlook the messages that are still in SQLite's write-ahead log.
            log = Path(f"{file}-wal")
            if not (log.exists() and log.stat().st_size):
                with contextlib.suppress(Exception):
                    reader_class = rosbag2.Reader if self._is_ros2 else rosbag1.Reader
                    reader = stack.enter_context(reader_class(readable_path))
            if reader is None:
                self._damaged_files.add(file)
            yield reader


_get_typestore = functools.cache(get_typestore)


def _list_storage_files(directory: Path) -> list[Path]:
    """List the parts of a split bag in order; a part with a compressed copy counts once."""
    names = {file.name for file in directory.iterdir() if _ROS2_NAME.fullmatch(file.name)}
    names -= {f"{name}.zstd" for name in names}
    series = {re.sub(r"(_\d+)?\.(mcap|db3)(\.zstd)?$", "", name) for name in names}
    if len(series) != 1:
        raise RecordingError(
            f"{directory}: it holds {len(series)} bags ({', '.join(sorted(series))}); name one file"
        )
    parts = sorted(names, key=lambda name: [int(n) for n in re.findall(r"\d+", name)])
    return [directory / name for name in parts]


@contextlib.contextmanager
def _open_decompressed(file: Path) -> Iterator[Path]:
    """Yield the file, or a temporary link or decompressed copy that rosbags can open."""
    # rosbags puts a database's path into a URI without escaping it.
    needs_link = file.suffix == ".db3" and re.search("[#?%]", str(file))
    if file.suffix != ".zstd" and not needs_link:
        yield file
        return
    with tempfile.TemporaryDirectory(prefix="actrec-") as directory:
        readable_path = Path(directory, "part" + Path(file.name.removesuffix(".zstd")).suffix)
        if needs_link:
            readable_path.symlink_to(file.absolute())
        else:
            _decompress_file(file, readable_path)
        yield readable_path


def _decompress_file(file: Path, readable_path: Path) -> None:
    with (
        zstd.open(file) as compressed,
        readable_path.open("wb") as target,
        contextlib.suppress(EOFError, zstd.ZstdError),  # The readable part is recovered.
    ):
        while block := compressed.read1(2**20):
            target.write(block)


def _read_indexed_records(file: Path, reader: Any, topic: str) -> Iterator[Record]:
    connections = [connection for connection in reader.connections if connection.topic == topic]
    if not connections:  # rosbags treats an empty list as all connections.
        return
    try:
        for connection, received_ns, data in reader.messages(connections):
            yield Record(topic, connection.msgtype, received_ns, data)
    except Exception as error:  # Each codec and storage has errors of its own.
        logger.warning("%s is damaged, and the rest of it is skipped: %s", file, error)


def _scan_index(file: Path, reader: Any, types: Collection[str], topics: dict[str, Topic]) -> None:
    for connection in reader.connections:
        if connection.msgtype in types and connection.msgcount:
            topic = topics.setdefault(connection.topic, Topic(connection.msgtype))
            topic.message_count += connection.msgcount
            if not topic.samples:
                topic.samples += itertools.islice(
                    _read_indexed_records(file, reader, connection.topic), _SAMPLE_COUNT
                )


def _scan_records(
    file: Path, records: Iterator[Record], types: Collection[str], topics: dict[str, Topic]
) -> list[int]:
    """Update `topics`, and return the times of the first and the last record, if any."""
    times_ns: list[int] = []
    for record in records:
        times_ns[1:] = [record.received_ns]
        if record.type in types:
            topic = topics.setdefault(record.topic, Topic(record.type))
            topic.message_count += 1
            if len(topic.samples) < _SAMPLE_COUNT:
                topic.samples.append(record)
    if times_ns:
        logger.warning(
            "%s is truncated; reading its first %.1f s", file, _compute_duration_s(times_ns)
        )
    return times_ns


def _compute_duration_s(times_ns: list[int]) -> float:
    return (max(times_ns, default=0) - min(times_ns, default=0)) / 1e9
