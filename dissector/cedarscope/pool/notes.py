"""One message, as little as a ladder needs of it. Few are ever drawn, so a small one is put into words only then."""

import re
from typing import Any, Final

from cedarscope.protocol.commands import CLIENT, INVALIDATE, QUERY
from cedarscope.protocol.layout import SELECTORS, Layout
from cedarscope.protocol.masking import shown_fields
from cedarscope.protocol.messages import METHODS
from cedarscope.records.clipping import clipped
from cedarscope.records.events import BrokenUdpMessage
from cedarscope.records.message import MessageRecord
from cedarscope.records.update import Invalidation, Update
from cedarscope.wire.classad import Ad
from cedarscope.wire.secrets import mask_attribute

_MAX_VALUE: Final = 300
_SMALL: Final = 1500  # bytes; a larger message is put into words at once, so that it can be freed

# The attributes that say most about a message's ad, by the message's topic.
_TELLING: Final = {INVALIDATE: ["Name"], QUERY: ["TargetType", "Requirements"]}
_TELLING_OTHERWISE: Final = """ReturnCode User AuthMethods CryptoMethods Encryption Result ErrorString ErrorMsg
    HoldReasonCode HoldReasonSubCode HoldReason SandboxSize ExitCode GlobalJobId""".split()  # noqa: SIM905
_UNTELLING: Final = frozenset(SELECTORS) | frozenset(
    ["private", "token", "length", "server_length", "claim_id", "transfer_key", "deadline", "line"]
)
_SINFUL_PARAMETERS: Final = re.compile(r"(?<=\d)\?[^<>?]*>")


class Note:
    """One message, or a run of like ones."""

    count: int = 1
    after_gap: bool = False  # messages before this one were not kept
    in_handshake: bool = False
    words: str = ""
    layout: Layout | None = None
    fields: dict[str, Any] | None = None  # not yet in words, and so not yet masked

    def __init__(self, time: float, frame: int, side: int, kind: str, size: int, sealed: bool) -> None:
        self.time = time
        self.frame = frame
        self.last_frame = frame
        self.side = side
        self.type = kind
        self.size = size  # of the whole run
        self.sealed = sealed

    def detail(self) -> str:
        """With secrets masked."""
        return self.words if self.layout is None or self.fields is None else _words(self.layout, self.fields)

    def repeats(self, last: "Note") -> bool:
        """Only within a second, so that folding a run hides no pause."""
        is_alike = self.side == last.side and self.type == last.type and self.time - last.time < 1
        return is_alike and self.words == last.words and self.fields == last.fields


def note_of(message: MessageRecord) -> Note:
    layout = message.layout
    note = Note(message.time, message.frame, message.side, layout.name, message.size, message.sealed)
    fields = {name: value for name, value in message.fields.items() if _is_telling(name, value)}
    if fields and note.size > _SMALL:
        note.words = _words(layout, fields)
    elif fields:
        note.layout, note.fields = layout, fields
    return note


def note_of_update(update: Update) -> Note:
    """From the values that have been read already, since each further one costs a search of the ad."""
    note = Note(update.time, update.frame, CLIENT, update.type, update.size, False)
    note.words = f'Name="{clipped(update.name, _MAX_VALUE)}"'
    if update.state:
        note.words += f' · State="{clipped(update.state, _MAX_VALUE)}"'
    if update.hibernation not in ("", "NONE"):
        note.words += f' · HibernationState="{clipped(update.hibernation, _MAX_VALUE)}"'
    if update.sequence >= 0:
        note.words += f" · UpdateSequenceNumber={update.sequence}"
    return note


def note_of_invalidation(query: Invalidation) -> Note:
    note = Note(query.time, query.frame, CLIENT, query.type, query.size, False)
    note.words = f'Name="{clipped(query.key, _MAX_VALUE)}"' if query.key else ""
    return note


def note_of_loss(event: BrokenUdpMessage) -> Note:
    note = Note(event.time, event.frame, CLIENT, "Incomplete UDP message", 0, False)
    note.words = f"{event.seen:,} of {event.total or 'its'} fragments arrived"
    return note


def _is_telling(name: str, value: object) -> bool:
    return isinstance(value, (int, float, str, Ad)) and name not in _UNTELLING


def _words(layout: Layout, fields: dict[str, Any]) -> str:
    plain = {name: value for name, value in fields.items() if not isinstance(value, Ad)}
    parts = [f"{name} {_spelled(name, value)}" for name, value in shown_fields(layout, plain, False).items()]
    for ad in [value for value in fields.values() if isinstance(value, Ad)]:
        for name in _TELLING.get(layout.topic, _TELLING_OTHERWISE):
            if (text := ad.spelled(name)) is not None and text != '"NONE"':
                parts.append(f"{name}={clipped(mask_attribute(name, text), _MAX_VALUE)}")
    return " · ".join(parts)


def _spelled(name: str, value: Any) -> str:
    if not isinstance(value, int):
        return clipped(_SINFUL_PARAMETERS.sub(">", f'"{value}"'), _MAX_VALUE)
    if name in ("method", "methods"):
        return ", ".join([method for bit, method in METHODS.items() if value & bit]) or "none"
    return f"{value:o}" if name == "mode" else f"{value:,}"
