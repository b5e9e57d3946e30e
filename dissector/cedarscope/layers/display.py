"""What show(), summary() and repr may print. The values of fields, and the bytes built from them, are never masked."""

from typing import Any

from scapy.config import conf
from scapy.fields import StrField, StrLenField
from scapy.packet import Packet

from cedarscope.wire.primitives import text
from cedarscope.wire.secrets import mask_text

conf.contribs.setdefault("cedar", {}).setdefault("show_secrets", False)


def show_secrets() -> bool:
    return bool(conf.contribs["cedar"]["show_secrets"])


def shown_bytes(data: bytes) -> str:
    return repr(data) if show_secrets() else f"<{len(data):,} bytes>"


def shown_text(data: bytes) -> str:
    return repr(text(data) if show_secrets() else mask_text(text(data)))


class CedarLayer(Packet):
    """Scapy sums up only the last layer, unless that asks for others. Each of ours asks for the one below."""

    def brief(self) -> str:
        return type(self).__name__

    def mysummary(self) -> tuple[str, list[type[Packet]]]:  # type: ignore[override]
        return self.brief(), [type(self.underlayer)] if self.underlayer else []


def finish_showing(
    layer: Packet, shown: str, dump: bool, indent: int, lvl: str, label_lvl: str, first_call: bool
) -> str | None:
    """The end of Scapy's `_show_or_dump`, for a layer that has `shown` itself in its own way."""
    if layer.payload:
        shown += layer.payload._show_or_dump(dump, indent, lvl + " " * indent, label_lvl, False) or ""
    if first_call and not dump:
        print(shown)
        return None
    return shown


class OpaqueField(StrField):
    """Bytes of unknown meaning, which may therefore be a secret or a user's data."""

    def i2repr(self, pkt: Packet | None, x: Any) -> str:
        return shown_bytes(x)


class TextField(StrLenField):
    def i2repr(self, pkt: Packet | None, x: Any) -> str:
        return shown_text(x)
