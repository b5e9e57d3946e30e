"""The export's quick way of masking ads, held to the plain one. The ads are built."""

import random

import pytest

from cedarscope.export.masked_ads import AdPacker
from cedarscope.wire.classad import SECRET_MARKER, pack_ad, read_ad
from cedarscope.wire.primitives import Reader, pack_integer, pack_string

LINES = [
    b'Name = "slot1"',
    b'Password = "horse"',
    b'Long = "' + b"x " * 123 + b'"',  # its length, 256, ends in a zero
    b'Longer = "' + b"x " * 40_000 + b'"',
    b"Spaced=1",
]
# Within a string that has its length, zeros could make the rest of a secret pass for a line.
FORGED = b'Token = "' + bytes(8) + b'\x11Note = "a horse"'


def ad_of(lines, prefixed):
    count = len(lines) - lines.count(SECRET_MARKER)
    reader = Reader(pack_integer(count) + b"".join(pack_string(line, prefixed) for line in lines))
    reader.prefixed = prefixed
    return read_ad(reader, trailer=False)


@pytest.mark.parametrize("prefixed", [False, True])
def test_it_gives_the_bytes_that_masking_a_whole_ad_gives(prefixed):
    chance, packer = random.Random(1), AdPacker(lambda attribute: attribute.masked_line)
    for _ in range(200):
        lines = chance.sample(LINES + [FORGED] * prefixed, chance.randrange(5))
        if lines and chance.random() < 0.3:
            lines.insert(chance.randrange(len(lines)), SECRET_MARKER)
        ad = ad_of(lines, prefixed)
        packed = packer.pack(ad)
        assert packed == pack_ad(ad.masked(), trailer=False)
        assert b"horse" not in packed


@pytest.mark.parametrize("prefixed", [False, True])
def test_a_secret_among_lines_that_never_changed_before_is_masked(prefixed):
    chance, packer = random.Random(2), AdPacker(lambda attribute: attribute.masked_line)
    for update in range(300):
        lines = [b"Same%d = 1" % at for at in range(40)]
        lines[5] = b"Sequence = %d" % update
        if update > 3:
            at = chance.choice([0, 5, 6, 20, 39])
            odd = [[line] for line in LINES + [FORGED] * prefixed] + [[SECRET_MARKER, b'Plain = "horse"'], []]
            lines[at : at + chance.randint(1, 2)] = chance.choice(odd)
        ad = ad_of(lines, prefixed)
        assert packer.pack(ad) == pack_ad(ad.masked(), trailer=False)
