"""What a user does not want to hear of: a finding's name, a host, a user, a hold code, or several of these at once."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address
from typing import Final, NamedTuple

from cedarscope.errors import CedarscopeError
from cedarscope.findings.occurrence import Occurrence
from cedarscope.pool.party import Party

_TERMS: Final = ("name", "host", "user", "hold_code")
_HOLD_CODE: Final = re.compile(r"\d{1,9}(/-?\d{1,9})?", re.ASCII)


class Mute(NamedTuple):
    """An occurrence is muted if it fits every field that is not empty. A host or user may have wildcards."""

    name: str
    host: str
    user: str
    hold_code: str  # such as "13", or "13/2" with its subcode

    def fits(self, occurrence: Occurrence, parties: Sequence[Party]) -> bool:
        evidence = occurrence.evidence
        if self.name and self.name != occurrence.name:
            return False
        if self.host and not any(_is_host(party, self.host) for party in parties):
            return False
        if self.user and not _is_user(occurrence.owner or str(evidence.get("user") or ""), self.user):
            return False
        code = evidence.get("hold_code")
        return self.hold_code in ("", f"{code}", f"{code}/{evidence.get('hold_subcode') or 0}")


def parse_mute(text: str) -> Mute:
    """Such as "stray-traffic", "host=ep1" or "job-held,user=bob,hold_code=13". Raises `CedarscopeError`."""
    terms: dict[str, str] = {}
    for term in text.split(","):
        key, _, value = term.partition("=") if "=" in term else ("name", "", term)
        key, value = key.strip().replace("-", "_"), value.strip()
        if key not in _TERMS or key in terms or not value:
            raise CedarscopeError(
                f"cannot mute {text!r}; write NAME, host=HOST, user=USER or hold_code=N, or one of each with commas"
            )
        terms[key] = value
    host, code = terms.get("host", "").lower(), terms.get("hold_code", "")
    if code and not _HOLD_CODE.fullmatch(code):
        raise CedarscopeError(f"cannot mute {text!r}; a hold code is a number such as 13, or 13/2 with its subcode")
    with suppress(ValueError):
        host = str(ip_address(host.strip("[]")))
    return Mute(terms.get("name", ""), host, terms.get("user", ""), code)


def _is_host(party: Party, pattern: str) -> bool:
    machine = party.machine.lower()
    return any(word and fnmatchcase(word, pattern) for word in (party.address, machine, machine.partition(".")[0]))


def _is_user(user: str, pattern: str) -> bool:
    """A job's owner has no domain, and a client's identity has one. A domain counts only if both sides give it."""
    if "@" not in user or "@" not in pattern:
        user = user.partition("@")[0]
        if not pattern.startswith("*@"):  # that names a whole domain, and a bare name does not show its own
            pattern = pattern.partition("@")[0]
    return bool(user) and fnmatchcase(user, pattern)
