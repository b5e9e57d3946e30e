"""The text that `--keys` takes: key logs, claim ids, and daemon logs with KEYPRINTF lines."""

import re
from sys import intern
from typing import Final

from cedarscope.wire.ciphers import AES, BLOWFISH, TRIPLE_DES, Key
from cedarscope.wire.keylist import KeyLog
from cedarscope.wire.keyring import KeyRing
from cedarscope.wire.secrets import CLAIM_ID

KEYPRINTF: Final = "KEYPRINTF"
_PRINTED: Final = re.compile(r"KEYPRINTF: \[\d+\] ((?:[0-9a-fA-F]{2}){16,24})\b")
_SIZES: Final = {AES: (32,), BLOWFISH: (16, 24, 32), TRIPLE_DES: (16, 24, 32)}


def add_line(ring: KeyRing, log: KeyLog, line: str) -> bool:
    """Adds the key on one line. False if the line is neither a key, a comment nor blank."""
    words = line.split()
    if not words or words[0].startswith("#"):
        return True
    cipher = words[0].upper()
    if cipher in _SIZES and len(words) > 1:
        return _add_key(ring, log, cipher, words)
    if printed := _PRINTED.search(line):
        # The line does not say which cipher.
        ring.add(log, BLOWFISH, bytes.fromhex(printed[1]))
        ring.add(log, TRIPLE_DES, bytes.fromhex(printed[1]))
        return True
    return add_claims(ring, line)


def add_claims(ring: KeyRing, text: str) -> bool:
    """Adds each full claim id in `text`, and says whether there was one."""
    claims = [match for match in CLAIM_ID.finditer(text) if len(match[2]) >= 16]
    for claim in claims:
        ring.add_claim(claim[1], claim[2])
    return bool(claims)


def _add_key(ring: KeyRing, log: KeyLog, cipher: str, words: list[str]) -> bool:
    try:
        material = bytes.fromhex(words[1].partition("#")[0])
        time = float(_hint(words, "time=") or 0)
    except ValueError:
        return False
    if len(material) not in _SIZES[cipher]:
        return False
    ring.add(log, intern(cipher), material, time)  # a million keys share three names
    if connection := _hint(words, "tcp="):
        ring.add_hint(",".join(sorted(connection.lower().split(","))), Key(intern(cipher), material))
    return True


def _hint(words: list[str], prefix: str) -> str:
    for word in words[2:]:
        if word.lower().startswith(prefix):
            return word[len(prefix) :]
    return ""


def connection_hint(address: str, port: int, other_address: str, other_port: int) -> str:
    """The value of a `tcp=` hint, which is the same from either end."""
    return ",".join(sorted([_endpoint(address, port), _endpoint(other_address, other_port)]))


def _endpoint(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
