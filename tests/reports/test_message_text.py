"""A listing keeps the lines that it has rendered. Its output must not show that."""

import json
from datetime import UTC

import pytest

from cedarscope import api
from cedarscope.reports.ad_text import SPREAD, AdJson, AdText, ad_line
from cedarscope.reports.messages import MessageText
from cedarscope.reports.text import COMPACT, json_line
from cedarscope.wire.classad import ad_from_lines
from cedarscope.zone import Zone
from support.recordings import recording

CLAIM = b'ClaimId = "<192.0.2.11:9618>#1700000000#1#0123abcd"'
ODD_ADS = [
    [b"Cpus = 1", b"cpus = 2", b"Big = 99999999999999999999", b"Load = 1e22", b"List = { 1, [ a = 2 ] }"],
    [b'Note = "\xff\x1b \xc3\xa9"', b'Site = "north"', CLAIM],
    [b"ZKM", b'Site = "north"', b"Cpus = 1"],
    [],
]


@pytest.mark.parametrize("show_secrets", [False, True])
@pytest.mark.parametrize("name", ["healthy.stock", "healthy.raw"])
def test_a_message_reads_the_same_whatever_came_before(name, show_secrets):
    one, text = recording(name), MessageText(Zone(UTC), show_secrets)
    for message in api.messages(one.capture, one.keys):
        assert text.verbose(message) == MessageText(Zone(UTC), show_secrets).verbose(message)
        line = text.json(message)
        assert line == json_line(json.loads(line) | {"fields": message.shown(show_secrets)})


def text_of(renderer, ad):
    parts = []
    renderer.add(ad, parts)
    return "".join(parts)


@pytest.mark.parametrize("show_secrets", [False, True])
def test_odd_ads_read_as_the_ad_itself_gives_them(show_secrets):
    text, compact, spread = AdText(show_secrets), AdJson(COMPACT, show_secrets), AdJson(SPREAD, show_secrets)
    chosen = AdJson(COMPACT, show_secrets, ["site", "LIST"])
    for ad in [ad_from_lines(lines) for lines in ODD_ADS for _ in range(3)]:
        values = ad.to_dict(show_secrets)
        assert text_of(text, ad) == "".join(map(ad_line, (ad if show_secrets else ad.masked()).lines()))
        assert text_of(compact, ad) == json_line(values)
        assert text_of(spread, ad) == json.dumps(values, separators=(",\n  ", ": "))
        assert text_of(chosen, ad) == json_line({name: values[name] for name in values if name in ("Site", "List")})
