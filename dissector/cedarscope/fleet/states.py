"""Copies the decoder's objects from one process to another, change by change.

The decoder goes on filling in a connection after its events are out, and observers both read it at once and keep it
for later. So the parent has one object for each, and before each event brings it to the state that it had then.
"""

import pickle
from collections.abc import Callable, Iterable
from copy import copy
from functools import cache
from itertools import compress
from operator import attrgetter, ne
from typing import Any, cast

from cedarscope.protocol.connection import Connection
from cedarscope.protocol.events import Event, Message, TransferEvent
from cedarscope.protocol.sandbox import Transfer
from cedarscope.streams.flow import End, Flow

Changes = list[tuple[tuple[str, Any], ...]]  # for each of a connection's parts
Packed = tuple[type[Event], tuple[str, ...], tuple[Any, ...], bytes | None]

_LINKS = ("connection", "transfer", "flow", "attempts", "coverage")  # attributes that are not copied as they are


class _Attributes:
    """Found by looking, so that a new attribute needs no word here. Compiled objects have no `__dict__`."""

    def __init__(self, sample: object, *skipped: str) -> None:
        names = [name for name in dir(sample) if not name.startswith("__") and name not in _LINKS + skipped]
        self.names = tuple(name for name in names if _is_data(sample, name))
        self.of: Callable[[object], tuple[Any, ...]] = attrgetter(*self.names)


def _is_data(sample: object, name: str) -> bool:
    """Not a method, nor a property that only reads."""
    try:
        value = getattr(sample, name)
        if not callable(value):
            setattr(sample, name, value)
    except AttributeError:
        return False
    return not callable(value)


_known: dict[type, _Attributes] = {}


def _attributes(sample: object) -> _Attributes:
    return _known.get(type(sample)) or _known.setdefault(type(sample), _Attributes(sample))


def _parts(connection: Connection) -> list[object]:
    return [connection] if connection.flow is None else [connection, connection.flow, *connection.flow.ends]


def _blank(tcp: bool) -> Connection:
    return Connection("", 0, "", 0, Flow(0, End("", 0), End("", 0), 0.0, 0) if tcp else None)


@cache
def _blank_states(tcp: bool) -> list[tuple[_Attributes, tuple[Any, ...]]]:
    attributes = [(_Attributes(part, "ends"), part) for part in _parts(_blank(tcp))]
    return [(found, found.of(part)) for found, part in attributes]


class Original:
    """The worker's side: a connection, and what has been sent of it."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._parts = _parts(connection)
        self._sent = list(_blank_states(connection.flow is not None))
        self._attempts: list[object] = []

    def changes(self) -> Changes:
        changes: Changes = []
        for index, (attributes, before) in enumerate(self._sent):
            now = attributes.of(self._parts[index])
            self._sent[index] = attributes, now
            changes.append(tuple(compress(zip(attributes.names, now), map(ne, now, before))))  # noqa: B905
        if attempts := self.connection.attempts:
            states: list[object] = [_attributes(attempt).of(attempt) for attempt in attempts]
            if states != self._attempts:
                self._attempts = states
                changes[0] += (("attempts", [copy(attempt) for attempt in attempts]),)
        return changes


def pack(event: Event, transfer: Transfer | None) -> Packed:
    attributes = _attributes(event)
    if isinstance(event, Message) and bytes in map(type, event.fields.values()):
        # Blobs hold file contents and credentials, and only their lengths are ever used.
        event = copy(event)
        event.fields = {name: bytes(len(old)) if type(old) is bytes else old for name, old in event.fields.items()}
    state = None
    if transfer is not None:  # pickled at once, since its files go on changing
        of_transfer = _attributes(transfer)
        state = pickle.dumps(dict(zip(of_transfer.names, of_transfer.of(transfer), strict=True)))
    return type(event), attributes.names, attributes.of(event), state


class Replica:
    """The parent's side."""

    def __init__(self, changes: Changes) -> None:
        self.connection = _blank(tcp=len(changes) > 1)
        self._parts = _parts(self.connection)
        self._transfer: Transfer | None = None

    def update(self, changes: Changes) -> None:
        for part, changed in zip(self._parts, changes, strict=True):
            for name, value in changed:
                setattr(part, name, value)

    def unpack(self, packed: Packed) -> Event:
        event: Any = unpack(packed)
        if packed[0] is not TransferEvent:
            event.connection = self.connection
        elif not event.over:
            self._transfer = None
        if packed[3] is not None:
            event.transfer = self._updated_transfer(pickle.loads(packed[3]))
        return cast(Event, event)

    def _updated_transfer(self, state: dict[str, object]) -> Transfer:
        transfer = self._transfer = self._transfer or Transfer(self.connection, "", 0, 0.0, 0)
        state["job"] = transfer.job or state["job"]  # the pool may have filled it in
        _fill(transfer, state.items())
        return transfer


def unpack(packed: Packed) -> Event:
    kind, names, values, _ = packed
    event = kind.__new__(kind)
    _fill(event, zip(names, values, strict=True))
    return event


def _fill(target: object, values: Iterable[tuple[str, object]]) -> None:
    for name, value in values:
        setattr(target, name, value)
