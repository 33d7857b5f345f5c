"""Splits text into folded, hashed tokens that keep their positions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rewardsmith.text.folding import (
    DIGIT,
    IDEOGRAPH,
    LAST_IDEOGRAPH,
    LETTER,
    SEPARATOR,
    TABLE_SIZE,
    Folding,
    folding,
)
from rewardsmith.text.kernels import inlined, kernel

Array = NDArray[Any]

TOKEN = np.dtype(
    [
        ("word", "u4"),  # hash of its characters
        ("bag", "u4"),  # their sum, which survives swapped letters and adds up across a split
        ("stem", "u4"),  # hash of its first characters: a stemmer that knows no language
        ("start", "i4"),
        ("end", "i4"),
        ("kind", "u1"),  # LETTER, DIGIT or IDEOGRAPH
        ("gap", "u1"),  # the strongest break between it and the token before
        ("size", "u2"),
    ]
)
NO_BREAK, CLAUSE, SENTENCE, PARAGRAPH = range(4)
SHINGLE = 3
_STEM = 5
_ANY_NUMBER = 0x9E3779B9
_GAPS = np.zeros(128, np.uint8)
_GAPS[list(b':;"')] = CLAUSE
_GAPS[list(b"?!")] = SENTENCE


class Packed(NamedTuple):
    """Text `i` is the UTF-8 in `data[offsets[i]:offsets[i + 1]]`."""

    data: Array
    offsets: Array

    def text(self, at: int) -> str:
        return self.data[self.offsets[at] : self.offsets[at + 1]].tobytes().decode()


class Tokens(NamedTuple):
    """Text `i` has the tokens `all[offsets[i]:offsets[i + 1]]`."""

    all: Array
    offsets: Array

    def of(self, text: int) -> Array:
        return self.all[self.offsets[text] : self.offsets[text + 1]]


def pack(texts: Sequence[str] | pa.Array | pa.ChunkedArray) -> Packed:
    """Packs texts into one buffer. Texts that are in Arrow already are not copied."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    elif not isinstance(texts, pa.Array):
        # One "?" for each lone surrogate keeps the positions of all other characters.
        texts = pa.array([text.encode("utf-8", "replace") for text in texts], pa.binary())
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    packed = Packed(np.frombuffer(data or b"", np.uint8), ends.astype(np.int64))
    for array in packed:
        array.flags.writeable = False  # one array type means one compiled version of each kernel
    return packed


def tokenize(texts: Sequence[str] | pa.Array | pa.ChunkedArray | Packed) -> Tokens:
    return Tokens(*_tokenize(texts if isinstance(texts, Packed) else pack(texts), folding()))


def word_hashes(words: str) -> Array:
    return tokenize([words]).all["word"]


@kernel
def _tokenize(packed: Packed, table: Folding) -> tuple[Array, Array]:
    count = len(packed.offsets) - 1
    offsets = np.zeros(count + 1, np.int64)
    tokens = np.empty((packed.offsets[-1] - packed.offsets[0]) // 4 + 64, TOKEN)
    for i in range(count):
        text = packed.data[packed.offsets[i] : packed.offsets[i + 1]]
        tokens = with_room(tokens, offsets[i], len(text))
        offsets[i + 1] = offsets[i] + split(text, table, tokens[offsets[i] :])
    return tokens[: offsets[count]], offsets


@kernel
def with_room(tokens: Array, used: int, size: int) -> Array:
    """Returns a buffer with these `used` tokens, and room after them for a text of `size` bytes."""
    if len(tokens) - used >= room_for(size):
        return tokens
    grown = np.empty(2 * len(tokens) + room_for(size), TOKEN)
    grown[:used] = tokens[:used]
    return grown


@inlined
def room_for(size: int) -> int:
    """Returns the most tokens that `size` bytes can make: a squared kana of three folds to six."""
    return 2 * size + 1


@inlined
def _is_digit(text: Array, at: int) -> bool:
    return at < len(text) and 48 <= text[at] <= 57


@inlined
def _decode(text: Array, at: int) -> tuple[int, int]:
    """Decodes the code point of two or more bytes at `at`, and returns it with its size."""
    lead = np.int64(text[at])
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> size)
    for k in range(1, size):
        code = code << 6 | (np.int64(text[at + k]) & 0x3F)
    return int(code), size


@kernel
def split(text: Array, table: Folding, out: Array) -> int:
    """Writes one text's tokens to `out`, which has `room_for` them, and returns their number."""
    starts, codes, classes = table
    count = at = character = size = 0
    word = bag = stem = start = end = newlines = 0
    kind, gap, dotted = SEPARATOR, PARAGRAPH, False
    first = last = 0
    while True:
        if first == last:
            if at > len(text):
                return count
            code = np.int64(text[at]) if at < len(text) else 32  # a last space ends the last token
            if code < 128:
                first, last = code, code + 1
                at += 1
            else:
                code, width = _decode(text, at)
                at += width
                if code < TABLE_SIZE:
                    first, last = starts[code], starts[code + 1]
                elif code <= LAST_IDEOGRAPH:
                    first = starts[0x4E00 + code % 0x5000]  # stands in for it as a token
                    last = first + 1
            character += 1
            if first == last:
                continue
        code, now = np.int64(codes[first]), classes[first]
        first += 1
        if kind == DIGIT and (code == 44 or code == 46) and _is_digit(text, at):
            if code == 46:
                now = DIGIT
            elif (
                _is_digit(text, at + 1) and _is_digit(text, at + 2) and not _is_digit(text, at + 3)
            ):
                continue  # 1,000 is 1000
        if now != kind or now == IDEOGRAPH:
            if kind != SEPARATOR:
                token = out[count]
                token["word"], token["bag"] = word, bag
                token["stem"] = word if size <= _STEM or kind == DIGIT else stem
                token["start"], token["end"] = start, end
                token["kind"], token["gap"], token["size"] = kind, gap, min(size, 0xFFFF)
                count += 1
                gap, newlines, dotted = NO_BREAK, 0, False
            kind, start, word, bag, size = now, character - 1, 0x811C9DC5, 0, 0
        if now != SEPARATOR:
            runs_on = now == LETTER and first == last
            while True:
                word = ((word ^ code) * 0x01000193) & 0xFFFFFFFF  # FNV-1a
                bag += (code * code * 0x2545F491 >> 7) * code
                size += 1
                stem = word if size == _STEM else stem
                # Most of any text is runs of ASCII letters, which need none of the steps above.
                if not runs_on or at >= len(text):
                    break
                code = np.int64(text[np.uint64(at)]) | 32
                if np.uint64(code - 97) > np.uint64(25):
                    break
                at += 1
                character += 1
            end = character
        elif code == 32 and not dotted:
            pass
        elif code == 10:
            newlines += 1
            gap = max(gap, PARAGRAPH if newlines > 1 else SENTENCE)
        elif code < 128:
            # A full stop ends a sentence only before a space, unlike the dot in a file name.
            gap = max(gap, SENTENCE if dotted and code == 32 else _GAPS[code])
            dotted = dotted or code == 46


@inlined
def folded(token: Any) -> Any:
    """Returns the token's hash, with all numbers alike."""
    return np.uint64(_ANY_NUMBER if token["kind"] == DIGIT else token["word"])


@inlined
def mix(a: Any, b: Any, c: Any) -> Any:
    """Hashes three hashes in order to 64 bits. Never returns zero, which marks an empty slot."""
    value = (
        np.uint64(a) * np.uint64(0x9E3779B97F4A7C15)
        + np.uint64(b) * np.uint64(0xC2B2AE3D27D4EB4F)
        + np.uint64(c) * np.uint64(0x165667B19E3779F9)
    )
    return ((value ^ (value >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)) | np.uint64(1)


@inlined
def shingle(tokens: Array, at: int) -> Any:
    return mix(tokens[at]["word"], tokens[at + 1]["word"], tokens[at + 2]["word"])


@inlined
def folded_shingle(tokens: Array, at: int) -> Any:
    return mix(folded(tokens[at]), folded(tokens[at + 1]), folded(tokens[at + 2]))


@kernel
def shingle_set(tokens: Array) -> Array:
    """Returns a text's distinct shingles as sorted 32-bit hashes. A very short text has none."""
    hashes = np.empty(max(len(tokens) - SHINGLE + 1, 0), np.uint32)
    for i in range(len(hashes)):
        hashes[i] = shingle(tokens, i) >> np.uint64(32)
    return np.unique(hashes)


@kernel
def shingle_sets(tokens: Tokens) -> tuple[Array, Array]:
    """Returns every text's `shingle_set` end to end, and the offsets at which they start."""
    hashes, offsets = np.empty(len(tokens.all), np.uint32), np.zeros(len(tokens.offsets), np.int64)
    for i in range(len(offsets) - 1):
        distinct = shingle_set(tokens.all[tokens.offsets[i] : tokens.offsets[i + 1]])
        offsets[i + 1] = offsets[i] + len(distinct)
        hashes[offsets[i] : offsets[i + 1]] = distinct
    return hashes[: offsets[-1]], offsets
