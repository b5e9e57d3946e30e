"""Edits that know what CEDAR's values look like, and so get further than random bytes."""

import re

NUMBERS = (0, 1, 2, 3, 4, 5, 6, -1, 8, 16, 69, 75, 666, 999, 60010, 262144, 2**31, 2**32, 2**62, 2**63 - 1, -(2**63))
VALUES = (
    *(b"0", b"1", b"2", b"-1", b"99999999999999999999", b"-99999999999999999999", b"1e308", b"0.0", b"true", b"false"),
    *(b"undefined", b"", b'""', b'"YES"', b'"NO"', b'"AES"', b'"3DES"', b'"<:0>"', b'"\x1b[2J\xff\n"', b"{ 1, [a=2] }"),
    *(b'"%s {0} <b>"', b'"../../x"', b'"99999999999999999999"', b'"#"', b'"\xc2\xb2"'),
)
_NUMBER = re.compile(rb"(?=\0{4}[\0-\x01][\0-\xff]{3}|\xff{5}...)", re.DOTALL)
_VALUE = re.compile(rb"(?<= = )[^\0]*")
_TEXT = re.compile(rb"[!-~]+")


def mutate_bytes(data, random):
    """One edit: of a number, an attribute's value, a word, or any bytes."""
    number, value = random.choice(NUMBERS).to_bytes(8, signed=True), random.choice(VALUES)
    pattern, new = random.choice(((_NUMBER, number), (_NUMBER, number), (_VALUE, value), (_TEXT, value), (None, b"")))
    if pattern and (found := list(pattern.finditer(data))):
        match = random.choice(found)
        return data[: match.start()] + new + data[match.start() + 8 if pattern is _NUMBER else match.end() :]
    at, size = random.randrange(len(data) + 1), random.choice((1, 1, 1, 2, 4, 8, 100))
    same = (random.randbytes(size), bytes(size), b"\xff" * size)
    return data[:at] + random.choice((*same, *same, b"", data[at : at + size] * 2)) + data[at + size :]


def mutate_list(items, random, others):
    """Drops, repeats, moves or cuts off some items, or brings some in from `others`."""
    at, size = random.randrange(len(items) + 1), random.choice((1, 1, 1, 2, 5))
    before, run, after = items[:at], items[at : at + size], items[at + size :]
    start, late = random.randrange(len(others) + 1), random.randrange(1, 6)
    return random.choice(
        (
            before + after,
            before + after,
            before + run * random.choice((2, 2, 12)) + after,
            before + after[:late] + run + after[late:],
            before + others[start : start + size] + after,
            before,
            run + after,
        )
    )
