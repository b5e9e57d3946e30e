"""The quick way of rendering ads, held to the plain one. The ads are built."""

import random

import pytest

from cedarscope.wire.ad_renderer import MAX_KNOWN, AdRenderer
from cedarscope.wire.classad import SECRET_MARKER, Ad, pack_lines

LINES = [
    b'Name = "slot1"',
    b'NAME = "slot2"',
    b'MyType = "Job"',
    b'Password = "horse"',
    b'Long = "' + b"x " * 123 + b'"',  # its length, 256, ends in a zero
    b'Longer = "' + b"x " * 40_000 + b'"',
    b"Spaced=1",
]
# Within a string that has its length, zeros could make the rest of a secret pass for a line.
WITH_ZEROS = [b'Token = "' + bytes(7) + b'\x11Note = "a horse"', b'Sequence = "one\0two"']


def ad_of(lines, prefixed, my_type=b""):
    data = pack_lines(lines, prefixed)
    ad = Ad(b"before" + data + b"After = 1\0", 6, 6 + len(data), prefixed)
    ad.my_type = my_type
    return ad


def renderer_of(keeps_repeats=False):
    return AdRenderer(lambda attribute: attribute.masked_line + b"\0", b"".join, keeps_repeats)


def rendered(renderer, ad):
    parts = [b"earlier\0"]
    count = renderer.add(ad, parts)
    first, *lines, _ = b"".join(parts).split(b"\0")
    assert (first, count) == (b"earlier", len(lines))
    assert b"horse" not in b"".join(lines)
    return lines


def test_odd_ads_read_as_the_masked_ad_does():
    chance, renderer = random.Random(1), renderer_of()
    for _ in range(1000):
        prefixed = chance.random() < 0.5
        lines = chance.choices(LINES + WITH_ZEROS * prefixed, k=chance.randrange(4))
        while chance.random() < 0.3:
            lines.insert(chance.randint(0, len(lines)), SECRET_MARKER)
        ad = ad_of(lines, prefixed, chance.choice([b"", b"", b"", b"Machine", b"(unknown type)"]))
        assert rendered(renderer, ad) == ad.masked().lines()


def updates(seed, prefixed):
    """Ads that are all alike, except that every few something odd takes the place of a line or two."""
    chance = random.Random(seed)
    odd = [[line] for line in LINES + WITH_ZEROS * prefixed] + [[], [b"Same7 = 2"], [b"Same20 = 2"]]
    odd += [[SECRET_MARKER, b'%s = "horse"' % name] for name in (b"Same0", b"Sequence", b"Same20", b"Same39")]
    for update in range(1200):
        lines = [b"Same%d = 1" % at for at in range(40)]
        lines[5] = b"Sequence = %d" % update
        if update % 4 == 3:
            at = chance.choice([0, 5, 6, 20, 39, 40])
            lines[at : at + chance.randint(1, 2)] = chance.choice(odd)
        yield ad_of(lines, prefixed)


@pytest.mark.parametrize("prefixed", [False, True])
def test_a_secret_among_lines_that_never_changed_before_is_masked(prefixed):
    renderer = renderer_of()
    for ad in updates(2, prefixed):
        assert rendered(renderer, ad) == ad.masked().lines()


@pytest.mark.parametrize("prefixed", [False, True])
def test_a_line_that_was_shown_is_masked_once_it_is_marked_private(prefixed):
    renderer = renderer_of()
    for _ in range(3):
        assert rendered(renderer, ad_of([b"A = 1", b'Site = "north"'], prefixed))[1] == b'Site = "north"'
    for _ in range(3):
        ad = ad_of([b"A = 1", SECRET_MARKER, b'Site = "north"'], prefixed)
        assert rendered(renderer, ad)[1] == b'Site = "(hidden)"'


@pytest.mark.parametrize("prefixed", [False, True])
def test_repeats_are_kept_whatever_came_before(prefixed):
    renderer = renderer_of(keeps_repeats=True)
    assert rendered(renderer, ad_of([b"A = 1", b"a = 2"], prefixed)) == [b"A = 1", b"a = 2"]
    assert rendered(renderer, ad_of([b'A = "horse"', SECRET_MARKER, b'A = "horse"'], prefixed)) == [b'A = "(hidden)"']
    for ad in list(updates(3, prefixed))[:200]:
        assert rendered(renderer, ad) == rendered(renderer_of(keeps_repeats=True), ad)


def test_steady_lines_are_taken_together_and_rendered_once():
    names = []
    renderer = AdRenderer(lambda attribute: names.append(attribute.name) or "text", "".join)
    for update in range(3):
        parts = []
        renderer.add(ad_of([b"A = 1", b"B = 1", b"Sequence = %d" % update, b"C = 1", b"D = 1"], True), parts)
    assert parts == ["texttext", "text", "texttext"]
    assert names == ["A", "B", "Sequence", "C", "D", "Sequence", "Sequence"]


def test_what_it_remembers_is_bounded():
    renderer, long = renderer_of(), b"1" * 1_000_000
    for update in range(20):
        line = b"Long = %d%s" % (update, long)
        assert rendered(renderer, ad_of([line], False)) == [line]
        assert renderer.size < MAX_KNOWN + 5 * len(long)
