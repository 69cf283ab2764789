"""Design files with any content, written from docs/reference/design-file.md alone."""

import struct

from harness.run_file import xxh3

BLOCK = 1 << 17


def sealed(frame: bytes, version: int = 1) -> bytes:
    return b"RPLYDSGN" + struct.pack("<I", version) + xxh3(frame).to_bytes(16, "little") + frame


def frame_of(start: bytes, zeros: int = 0, claimed: int | None = None) -> bytes:
    """A zstd frame (RFC 8878) of up to a block of bytes, and then a number of blocks of zeros."""
    size = len(start) + zeros * BLOCK if claimed is None else claimed
    header = struct.pack("<IBBQ", 0xFD2FB528, 0xC0, 0x38, size)

    def block(kind: int, length: int, content: bytes, last: bool = False) -> bytes:
        return (length << 3 | kind << 1 | last).to_bytes(3, "little") + content

    return header + block(0, len(start), start) + block(1, BLOCK, b"\0") * zeros + block(0, 0, b"", last=True)
