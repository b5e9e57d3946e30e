"""What a collector does to the text of an ad, for the readers that ask for whole ads."""

from typing import Final

from cedarscope.wire.classad import SECRET_MARKER, Ad, ad_from_items, ad_from_lines, pack_lines

# What the collector makes of a hibernating slot's ad.
OFFLINE_ITEMS: Final = (("Offline", "true"), ("State", '"Unclaimed"'), ("Activity", '"Idle"'))


def overlaid(ad: Ad, added: dict[str, str], offline: bool) -> Ad:
    items = list(added.items())
    top = ad_from_items([*items, *OFFLINE_ITEMS] if offline else items)
    data = ad.data[ad.start : ad.stop] + pack_lines(top.lines(), ad.prefixed)
    return _like(ad, Ad(data, 0, len(data), ad.prefixed))


def merged(ad: Ad, top: Ad) -> Ad:
    """Drops the lines that later ones override, so that merge after merge does not grow an ad."""
    latest: dict[bytes, list[bytes]] = {}
    marker: list[bytes] = []
    for line in ad.lines() + top.lines():
        if line != SECRET_MARKER:
            latest[line.partition(b"=")[0].strip().lower()] = [*marker, line]
        marker = [line] if line == SECRET_MARKER else []
    return _like(ad, ad_from_lines([line for lines in latest.values() for line in lines]))


def _like(ad: Ad, changed: Ad) -> Ad:
    changed.my_type, changed.target_type = ad.my_type, ad.target_type
    changed.declared, changed.known_lines = ad.declared, ad.known_lines
    return changed
