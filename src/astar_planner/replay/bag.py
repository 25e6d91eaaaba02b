"""A ROS 1 or ROS 2 bag: its topics by type, and its messages in order of time."""

import heapq
import math
from collections.abc import Collection, Generator, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader
from rosbags.rosbag1 import reader as ros1
from rosbags.typesys import Stores, get_typestore

ROS1_MAGIC = b"#ROSBAG"
STORAGE = (".mcap", ".db3")
CURES = {
    ".bag": "run `rosbag reindex` on a copy of it",
    ".mcap": "run `mcap recover FILE -o recovered.mcap`, and pass that file",
    ".db3": "run `sqlite3 FILE .recover | sqlite3 recovered.db3`, and pass that file",
}


class Topic(NamedTuple):
    name: str
    type: str  # without its package, as LaserScan
    messages: int


class Entry(NamedTuple):
    topic: str
    time: float  # s, at which the recorder received it
    message: Any


class Bag:
    """Use it in a `with`. A bag that cannot be opened raises a ValueError with the cure."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage = ""  # why the messages ended early
        self._files = _files_of(path)

    def __enter__(self) -> "Bag":
        has_metadata = (self.path / "metadata.yaml").exists()
        try:
            # A ROS 2 bag from before Iron holds no definitions of its messages.
            self._reader = AnyReader(
                [self.path] if has_metadata else self._files,
                default_typestore=get_typestore(Stores.ROS2_HUMBLE),
            )
            if _kind(self._files[0]) == ".bag":
                self._reader.is2 = False
                self._reader.readers = [_Ros1Reader(file) for file in self._files]
            self._reader.open()
        except PermissionError:
            raise
        except Exception as error:  # each storage and compression has errors of its own
            raise ValueError(f"{self.path} cannot be read {self._cure(error)}") from None
        self.start, self.end = self._reader.start_time * 1e-9, self._reader.end_time * 1e-9
        self.topics = [
            Topic(name, topic.msgtype.rpartition("/")[2], topic.msgcount)
            for name, topic in self._reader.topics.items()
            if topic.msgtype and topic.msgcount
        ]
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    def entries(self, topics: Collection[str]) -> Iterator[Entry]:
        """The messages of these topics, as far as the bag is intact."""
        connections = [each for each in self._reader.connections if each.topic in topics]
        time = self.start
        try:
            for connection, stamp, data in self._reader.messages(connections) if topics else ():
                time = max(time, stamp * 1e-9)
                message = self._reader.deserialize(data, connection.msgtype)
                yield Entry(connection.topic, time, message)
        except Exception as error:
            self.damage = (
                f"{self.path} is damaged after {time - self.start:.1f} s {self._cure(error)}"
            )

    def _cure(self, error: Exception) -> str:
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        cure = CURES.get(_kind(self._files[0]), "pass a bag's folder, or its .mcap, .db3 or .bag")
        return f"({cause:.200}). If its end was cut off, as by a loss of power, {cure}"


def _files_of(path: Path) -> list[Path]:
    """A recorder that was killed leaves its files with no metadata.yaml."""
    if not path.is_dir():
        with path.open("rb") as stream:
            is_bag = path.suffix in STORAGE or stream.read(len(ROS1_MAGIC)) == ROS1_MAGIC
        files = [path] if is_bag else []
    else:
        files = sorted(each for each in path.iterdir() if _kind(each))
    if not files:
        raise ValueError(f"{path} is no bag: pass a ROS 2 bag's folder, or an .mcap, .db3 or .bag")
    return files


def _kind(file: Path) -> str:
    """The storage's suffix, also in drive.bag.active and drive.db3.zstd."""
    return next((suffix for suffix in file.suffixes[:-3:-1] if suffix in CURES), "")


class _Ros1Reader(ros1.Reader):
    """Reads chunk by chunk. The library's own keeps an index of every message in memory."""

    def read_index_data(self, pos: int, indexes: Any) -> None:
        pass

    def messages(self, connections: Any = (), start: Any = None, stop: Any = None) -> Generator:
        wanted = {each.id: each for each in connections}
        chunks = [each for each in self.chunk_infos if wanted.keys() & each.connection_counts]
        for time, number, data in heapq.merge(*map(self._in_chunk, chunks), key=lambda m: m[0]):
            if number in wanted:
                yield wanted[number], time, data

    def _in_chunk(self, info: ros1.ChunkInfo) -> Iterator[tuple[int, float, bytes]]:
        yield info.start_time, math.nan, b""  # so that it is not unpacked before its turn
        chunk, found = self.chunks[info.pos], []
        assert self.bio
        self.bio.seek(chunk.datapos)
        content = chunk.decompressor(ros1.read_bytes(self.bio, chunk.datasize))
        stream = BytesIO(content)
        while stream.tell() < len(content):
            header = ros1.Header.read(stream)
            data = ros1.read_bytes(stream, ros1.read_uint32(stream))
            if header.get_uint8("op") == ros1.RecordType.MSGDATA:
                found.append((header.get_time("time"), header.get_uint32("conn"), data))
        yield from sorted(found, key=lambda message: message[0])
