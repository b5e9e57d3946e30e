"""Which plain request of a job no slot meets. No expression is evaluated: what is not a plain value is taken as met."""

import re
from collections.abc import Callable
from typing import Final, NamedTuple

from cedarscope.findings.words import listed, quote
from cedarscope.pool.negotiation import Request
from cedarscope.records.capacity import Capacity
from cedarscope.records.frozen import Frozen

_TOKEN: Final = re.compile(r'"[^"]*"|&&|\|\||=\?=|[()?]')
_EQUALITY: Final = re.compile(r'(?:TARGET\.)?(\w+) *(?:==|=\?=|is) *(?:"([^"]*)"|(\d{1,9}))', re.IGNORECASE)
# What condor_submit adds to every job's requirements, and any working slot of the right size meets.
_USUAL: Final = re.compile(
    r"TARGET\.(Cpus|Memory|Disk|GPUs) >= Request\1|TARGET\.HasFileTransfer"
    r"|versionGE\([^&|]*\) \|\| \(TARGET\.Disk >= RequestDisk\)"
    r"|\(TARGET\.FileSystemDomain == MY\.FileSystemDomain\) \|\| \(TARGET\.HasFileTransfer\)"
    r"|\(TARGET\.HasFileTransfer\) \|\| \(TARGET\.FileSystemDomain == MY\.FileSystemDomain\)"
    r"|TARGET\.(Arch|OpSys) == \"\w+\"",
    re.IGNORECASE,
)
_MAX_DEPTH: Final = 32
_SETTINGS: Final = {"cpus": "request_cpus", "memory": "request_memory", "disk": "request_disk", "GPUs": "request_gpus"}
_ATTRIBUTES: Final = {name.lower(): name for name in ("Arch", "OpSys", "OpSysAndVer", "OpSysMajorVer", "Machine")}


class Offer(NamedTuple):
    """What the slots of one size on one machine offer."""

    capacity: Capacity
    machine: str
    ip_versions: frozenset[int]  # empty if not known


class Unmet(Frozen):
    def __init__(self, need: str, words: str, setting: str) -> None:
        self.need = need  # such as "memory", "Arch" or "IP version"
        self.words = words  # such as "it asks for 16 cpus, and the largest slot has 2 cpus"
        self.setting = setting  # of the submit description, or nothing if that is not the cause


class _Need(NamedTuple):
    name: str
    wanted: str
    is_met: Callable[[Offer], bool]


def ip_versions(addresses: tuple[str, ...]) -> frozenset[int]:
    return frozenset([6 if ":" in address else 4 for address in addresses])


def fitting(request: Request, versions: frozenset[int], offers: list[Offer]) -> list[Offer] | Unmet:
    """The offers that meet all that is plain of a request, or else the first need that leaves none."""
    needs = _needs(request, versions)
    for need in needs:
        if not any(map(need.is_met, offers)):
            return _unmet(need, offers, "")
    for number, need in enumerate(needs):
        left = [offer for offer in offers if need.is_met(offer)]
        if not left:
            return _unmet(need, offers, f" of those that suit its {listed([each.name for each in needs[:number]], 9)}")
        offers = left
    return offers


def special_terms(request: Request) -> list[str]:
    """The parts of a job's requirements that go beyond what every job asks for."""
    return [term for term in _terms(request.requirements, 0) if term and not _USUAL.fullmatch(term)]


def _needs(request: Request, versions: frozenset[int]) -> list[_Need]:
    needs = [_equal(name, value) for name, value in _equalities(request.requirements)]
    amounts = {"GPUs": request.gpus, "cpus": request.cpus, "memory": request.memory, "disk": request.disk}
    needs += [_at_least(name, amount) for name, amount in amounts.items() if amount > 0]
    if versions:
        needs.append(_reachable(versions))
    return needs


def _equal(name: str, value: str) -> _Need:
    return _Need(name, value, lambda offer: _text(offer, name).lower() in ("", value.lower()))


def _at_least(name: str, amount: float) -> _Need:
    return _Need(name, _amount_words(name, amount), lambda offer: not 0 <= _amount(offer, name) < amount)


def _reachable(versions: frozenset[int]) -> _Need:
    return _Need(
        "IP version", _versions(versions), lambda offer: not versions.isdisjoint(offer.ip_versions or versions)
    )


def _unmet(need: _Need, offers: list[Offer], among: str) -> Unmet:
    if need.name in _SETTINGS:
        largest = max([_amount(offer, need.name) for offer in offers])
        most = _amount_words(need.name, largest)
        found = f"the largest slot{among} has {most}" if largest else f"no slot{among} has any"
        words = f"it asks for {need.wanted}, and {found}"
        return Unmet(need.name, words, _SETTINGS[need.name])
    if need.name == "IP version":
        have = _versions(frozenset([version for offer in offers for version in offer.ip_versions]))
        return Unmet(need.name, f"its schedd has only {need.wanted}, and the slots{among} have only {have}", "")
    values = listed(sorted({quote(_text(offer, need.name)) for offer in offers}))
    words = f"it requires {need.name} to be {quote(need.wanted)}, and the slots{among} have {values}"
    return Unmet(need.name, words, "requirements")


def _amount(offer: Offer, name: str) -> float:
    capacity = offer.capacity
    return {"cpus": capacity.cpus, "memory": capacity.memory, "disk": capacity.disk, "GPUs": capacity.gpus}[name]


def _amount_words(name: str, amount: float) -> str:
    if name in ("cpus", "GPUs"):
        return f"{amount:g} {name[:-1] if amount == 1 else name}"
    megabytes = amount if name == "memory" else amount / 1024
    return f"{megabytes:,.0f} MB of {name}"


def _text(offer: Offer, name: str) -> str:
    capacity = offer.capacity
    major = "" if capacity.major_version < 0 else f"{capacity.major_version:.0f}"
    texts = {"Arch": capacity.arch, "OpSys": capacity.system, "OpSysAndVer": capacity.release, "OpSysMajorVer": major}
    return texts.get(name, offer.machine)


def _versions(versions: frozenset[int]) -> str:
    return listed([f"IPv{version}" for version in sorted(versions)])


def _equalities(requirements: str) -> list[tuple[str, str]]:
    matches = [_EQUALITY.fullmatch(term) for term in _terms(requirements, 0)]
    known = [match for match in matches if match and match[1].lower() in _ATTRIBUTES]
    return [(_ATTRIBUTES[match[1].lower()], match[2] or match[3] or "") for match in known]


def _terms(expression: str, nesting: int) -> list[str]:
    """The parts that are joined by &&, each of which must be true for the whole to be."""
    text, depth, cuts, first_close = expression.strip(), 0, [0], 0
    for token in _TOKEN.finditer(text):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if token[0] == ")" and not depth and not first_close:
            first_close = token.end()
        elif token[0] in ("||", "?") and not depth:
            return [text]
        elif token[0] == "&&" and not depth:
            cuts += [token.start(), token.end()]
    if nesting > _MAX_DEPTH:
        return []
    if len(cuts) > 1:
        cuts.append(len(text))
        return [term for at in range(0, len(cuts), 2) for term in _terms(text[cuts[at] : cuts[at + 1]], nesting + 1)]
    return _terms(text[1:-1], nesting + 1) if text.startswith("(") and first_close == len(text) else [text]
