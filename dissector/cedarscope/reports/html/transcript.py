"""The start and the end of one conversation, as short notes that hold no secret and no ad."""

import re
from collections import deque
from dataclasses import dataclass

from cedarscope.findings.words import clipped
from cedarscope.protocol.commands import CLIENT, INVALIDATE, QUERY, UPDATE
from cedarscope.protocol.layout import SELECTORS
from cedarscope.protocol.masking import shown_fields
from cedarscope.protocol.messages import METHODS
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import BrokenUdpMessage
from cedarscope.records.message import MessageRecord
from cedarscope.records.update import Invalidation, Update
from cedarscope.wire.classad import Ad
from cedarscope.wire.secrets import mask_attribute

HEAD = 28
TAIL = 20
_MAX_VALUE = 300

# The attributes that say most about a message's ad, by the message's topic.
_TELLING = {
    UPDATE: ("Name", "State", "HibernationState", "UpdateSequenceNumber"),
    INVALIDATE: ("Name",),
    QUERY: ("TargetType", "Requirements"),
    "": (
        *("ReturnCode", "User", "AuthMethods", "CryptoMethods", "Encryption", "Result", "ErrorString", "ErrorMsg"),
        *("HoldReasonCode", "HoldReasonSubCode", "HoldReason", "SandboxSize", "ExitCode", "GlobalJobId"),
    ),
}
_UNTELLING = (*SELECTORS, "private", "token", "length", "server_length", "claim_id", "transfer_key", "deadline", "line")
_SINFUL_PARAMETERS = re.compile(r"(?<=\d)\?[^<>?]*>")


@dataclass(slots=True)
class Note:
    """One message, or a run of like ones."""

    time: float
    frame: int
    side: int
    type: str
    detail: str
    size: int  # of the whole run
    sealed: bool
    last_frame: int
    count: int = 1
    after_gap: bool = False  # messages before this one were not kept
    in_handshake: bool = False


class Transcript:
    def __init__(self, connection: ConnectionRecord) -> None:
        self.connection = connection  # its latest record
        self._head: list[Note] = []
        self._tail: deque[Note] = deque()

    def add(self, note: Note) -> None:
        last = self._tail[-1] if self._tail else self._head[-1] if self._head else None
        if last is not None and _repeats(note, last):
            last.count, last.size, last.last_frame = last.count + 1, last.size + note.size, note.frame
        elif len(self._head) < HEAD:
            self._head.append(note)
        else:
            self._tail.append(note)
            if len(self._tail) > TAIL:
                self._tail.popleft()
                self._tail[0].after_gap = True

    def end_handshake(self) -> None:
        for note in self.notes():
            note.in_handshake = True

    def notes(self) -> list[Note]:
        return [*self._head, *self._tail]


def note_of(message: MessageRecord) -> Note:
    time, frame = message.time, message.frame
    return Note(time, frame, message.side, message.type, _detail(message), message.size, message.sealed, frame)


def note_of_update(update: Update | Invalidation) -> Note:
    detail = " · ".join(_telling(update.ad, _TELLING[UPDATE])) if isinstance(update, Update) and update.ad else ""
    return Note(update.time, update.frame, CLIENT, update.type, detail, update.size, False, update.frame)


def note_of_loss(event: BrokenUdpMessage) -> Note:
    detail = f"{event.seen:,} of {event.total or 'its'} fragments arrived"
    return Note(event.time, event.frame, CLIENT, "Incomplete UDP message", detail, 0, False, event.frame)


def _repeats(note: Note, last: Note) -> bool:
    """Only within a second, so that folding a run hides no pause."""
    alike = (note.side, note.type, note.detail) == (last.side, last.type, last.detail)
    return alike and note.time - last.time < 1


def _detail(message: MessageRecord) -> str:
    fields = {name: value for name, value in message.fields.items() if name not in _UNTELLING}
    plain = {name: value for name, value in fields.items() if isinstance(value, int | float | str)}
    shown = shown_fields(message.layout, plain, show_secrets=False) if plain else {}
    parts = [f"{name} {_spelled(name, value)}" for name, value in shown.items()]
    for value in fields.values():
        if isinstance(value, Ad):
            parts += _telling(value, _TELLING.get(message.layout.topic, _TELLING[""]))
    return " · ".join(parts)


def _spelled(name: str, value: int | float | str) -> str:
    if not isinstance(value, int):
        return clipped(_SINFUL_PARAMETERS.sub(">", f'"{value}"'), _MAX_VALUE)
    if name in ("method", "methods"):
        return ", ".join(method for bit, method in METHODS.items() if value & bit) or "none"
    return f"{value:o}" if name == "mode" else f"{value:,}"


def _telling(ad: Ad, names: tuple[str, ...]) -> list[str]:
    found = ((name, ad.spelled(name)) for name in names)
    return [
        f"{name}={clipped(mask_attribute(name, value), _MAX_VALUE)}"
        for name, value in found
        if value is not None and value != '"NONE"'
    ]
