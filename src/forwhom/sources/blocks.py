"""A text file as blocks of whole lines, in UTF-8."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from forwhom.sources.streams import File, decoding, open_bytes

BLOCK_BYTES = 2**23
_LINE = re.compile(rb"[^\r\n]*(\r\n|\r|\n)")


@dataclass(frozen=True)
class Block:
    text: bytes
    is_last: bool

    @cached_property
    def line_count(self) -> int:
        codes = np.frombuffer(self.text, np.uint8)
        ends = codes == ord("\n")
        if b"\r" in self.text:
            ends |= (codes == ord("\r")) & ~np.append(ends[1:], False)
        return int(np.count_nonzero(ends))

    def without(self, lines: int) -> "Block":
        start = 0
        for _ in range(lines):
            start = line.end() if (line := _LINE.match(self.text, start)) else len(self.text)
        return Block(self.text[start:], self.is_last)


def blocks(file: File, encoding: str, span: range | None = None) -> Iterator[Block]:
    """At least one, of the file or of that span of its bytes. The file's first has no byte-order mark."""
    with decoding(file, encoding), open_bytes(file) as raw:
        stream = raw if span is None else raw.get_stream(span.start, len(span))
        stream = pa.transcoding_input_stream(stream, encoding, "utf-8")
        waiting = [stream.read(BLOCK_BYTES).removeprefix(b"" if span and span.start else codecs.BOM_UTF8)]
        while more := stream.read(BLOCK_BYTES):
            # A carriage return that ends the read may yet be followed by its line feed.
            if end := more.find(b"\n") + 1 or more.find(b"\r", 0, -1) + 1:
                yield Block(b"".join([*waiting, more[:end]]), False)
                waiting = []
            waiting.append(memoryview(more)[end:])
        yield Block(b"".join(waiting), True)
