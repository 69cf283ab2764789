"""The records of a run file and the digests of images, written from docs/reference/run-file.md alone."""

import ctypes
import struct
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

HEADER = 40
# For forge(): a commit that gives the version and no index, in a zstd frame of one raw block.
BARE_COMMIT = ("CMIT", bytes.fromhex("28b52ffd 2040 010200") + struct.pack("<Q56x", 3), 64)


@dataclass(frozen=True)
class Record:
    kind: str
    offset: int
    end: int


def records(path: Path, kind: str | None = None) -> list[Record]:
    data, found, offset = path.read_bytes(), [], 12
    while offset < len(data):
        letters, body = struct.unpack_from("<4sI", data, offset)
        found.append(Record(letters.decode(), offset, offset + HEADER + body))
        offset = found[-1].end
    return [record for record in found if kind in (None, record.kind)]


def flip(path: Path, offset: int) -> None:
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


def erase(path: Path, *lost: Record) -> None:
    data = bytearray(path.read_bytes())
    for record in lost:
        data[record.offset : record.end] = bytes(record.end - record.offset)
    path.write_bytes(data)


class Hash128(ctypes.Structure):
    _fields_ = (("low", ctypes.c_uint64), ("high", ctypes.c_uint64))


def xxhash(name: str, result: type, data: bytes, seed: int) -> object:
    function = getattr(ctypes.CDLL(f"{sys.prefix}/lib/libxxhash.so"), name)
    function.restype = result
    return function(data, ctypes.c_size_t(len(data)), ctypes.c_uint64(seed))


def xxh3(data: bytes, seed: int = 0) -> int:
    hashed = xxhash("XXH3_128bits_withSeed", Hash128, data, seed)
    assert isinstance(hashed, Hash128)
    return int(hashed.high << 64 | hashed.low)


def content(path: Path, record: Record) -> bytes:
    data = path.read_bytes()[record.offset : record.end]
    unpacked = ctypes.create_string_buffer(struct.unpack_from("<Q", data, 8)[0])
    sizes = ctypes.c_size_t(len(unpacked)), ctypes.c_size_t(len(data) - HEADER)
    ctypes.CDLL(f"{sys.prefix}/lib/libzstd.so").ZSTD_decompress(unpacked, sizes[0], data[HEADER:], sizes[1])
    return unpacked.raw


def forge(path: Path, parts: Sequence[tuple[str, bytes, int]]) -> None:
    """Writes records with right checksums, each from its kind, its body and the size of its content."""
    data, previous = bytearray(b"\x89RUN\r\n\x1a\n\3\0\0\0"), bytes(8)
    for kind, body, size in parts:
        checksum = xxhash("XXH64", ctypes.c_uint64, body, 0)
        header = struct.pack("<4sIQQ", kind.encode(), len(body), size, checksum) + previous
        previous = struct.pack("<Q", xxhash("XXH64", ctypes.c_uint64, header, len(data)))
        data += header + previous + body
    path.write_bytes(data)


def digests(images: Sequence[tuple[Sequence[int], Sequence[int]]]) -> tuple[str, str]:
    """`digest` and `history` of instances 0, 1, ..., each given as the words of its first page and of its state."""
    image = history = 0
    for instance, (first_page, state) in enumerate(images):
        pages = [first_page, *(state[start : start + 1024] for start in range(0, len(state), 1024))]
        packed = [struct.pack(f"<{len(page)}I", *page) for page in pages]
        hashes = [xxhash("XXH64", ctypes.c_uint64, page, 0) for page in packed]
        image += xxh3(struct.pack(f"<{len(hashes)}Q", *hashes), instance)
        history += xxh3(packed[0][32:], instance)
    return f"{image % 2**128:032x}", f"{history % 2**128:032x}"
