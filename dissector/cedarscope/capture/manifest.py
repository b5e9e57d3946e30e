"""The manifest that marks a folder as made by `cedarscope capture`, and says where and how it was recorded."""

import json
import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, Final, NamedTuple

from cedarscope.capture.facts import CaptureFacts
from cedarscope.capture.inputs import host_folders
from cedarscope.capture.source import STDIN, display_name
from cedarscope.errors import CedarscopeError

MANIFEST: Final = "cedarscope-capture.json"
FORMAT: Final = 1
MAX_BYTES: Final = 1 << 20
_KEY_LOG: Final = re.compile(r"keys-\d+\.log")


class Drop(NamedTuple):
    """Packets that the kernel dropped at some time within a span."""

    start: float
    end: float
    packets: int


class Manifest(NamedTuple):
    host: str
    addresses: list[str]
    zone: str
    interface: str
    drops: list[Drop]


def manifest_text(manifest: Manifest) -> str:
    fields = {
        "format": FORMAT,
        "host": manifest.host,
        "addresses": manifest.addresses,
        "zone": manifest.zone,
        "interface": manifest.interface,
        "dropped": sum([drop.packets for drop in manifest.drops]),
        "drops": [{"start": drop.start, "end": drop.end, "packets": drop.packets} for drop in manifest.drops],
    }
    return json.dumps(fields, indent=2) + "\n"


def read_manifest(folder: str) -> Manifest | None:
    """None if `capture` did not make the folder. Raises `CedarscopeError` for a manifest that cannot be used."""
    path = os.path.join(folder, MANIFEST)
    if folder == STDIN or not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            fields = json.loads(file.read(MAX_BYTES))
        version = int(fields["format"])
        if version == FORMAT:
            return _manifest(fields)
        problem = f"it is in format {version}, and this cedarscope knows only format {FORMAT}"
    except OSError as error:
        problem = str(error.strerror)
    except json.JSONDecodeError as error:
        problem = f"it is damaged at line {error.lineno}"
    except KeyError as error:
        problem = f"it is damaged, and lacks {error}"
    except (ValueError, TypeError, OverflowError, RecursionError):
        problem = "it is damaged, or a value has the wrong type"
    raise CedarscopeError(f"{display_name(path)}: {problem}, so the folder's key logs are read only with --keys")


def _manifest(fields: Any) -> Manifest:
    drops = [Drop(_time(drop["start"]), _time(drop["end"]), max(0, int(drop["packets"]))) for drop in fields["drops"]]
    addresses = [str(ip_address(address)) for address in fields["addresses"]]
    return Manifest(_name(fields["host"]), addresses, _name(fields["zone"]), _name(fields["interface"]), drops)


def _time(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError
    return float(value)


def _name(value: object) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise ValueError
    return value


def _folders_and_files(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Each path once, with a folder of hosts replaced by the hosts' folders."""
    named = [os.fspath(path) for path in paths]
    return list({os.path.realpath(one): one for path in named for one in host_folders(path) or [path]}.values())


def key_logs_in(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """The key logs of those inputs that are folders made by `capture`. Symbolic links are passed over."""
    logs: list[str] = []
    for folder in _folders_and_files(paths):
        with suppress(CedarscopeError):  # `describe` reports it
            if read_manifest(folder) is not None:
                files = [entry for entry in os.scandir(folder) if entry.is_file(follow_symlinks=False)]
                logs += sorted([file.path for file in files if _KEY_LOG.fullmatch(file.name)])
    return logs


def describe(facts: CaptureFacts, paths: Sequence[str | os.PathLike[str]]) -> int:
    """Sets on `facts` what the inputs' manifests say. Returns how many packets they count as dropped."""
    inputs = _folders_and_files(paths)
    manifests: list[Manifest] = []
    for folder in inputs:
        try:
            if (manifest := read_manifest(folder)) is not None:
                manifests.append(manifest)
        except CedarscopeError as error:
            facts.bad_manifest = facts.bad_manifest or str(error)
    drops = [drop for one in manifests for drop in one.drops]
    facts.drop_spans = sorted([(drop.start, drop.end) for drop in drops])
    facts.addresses = list(dict.fromkeys([address for one in manifests for address in one.addresses]))
    if manifests and len(manifests) == len(inputs):
        facts.all_ports = True
        facts.host = _shared([one.host for one in manifests])
        facts.zone = _shared([one.zone for one in manifests])
    return sum([drop.packets for drop in drops])


def _shared(values: list[str]) -> str:
    return values[0] if len(set(values)) == 1 else ""
