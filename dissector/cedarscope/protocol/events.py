"""What the decoder reports. Its events point at objects that go on changing, so `records` freezes them at once."""

from mypy_extensions import mypyc_attr

from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.connection import Connection
from cedarscope.protocol.layout import SEALED, UNKNOWN, Fields, Layout
from cedarscope.protocol.sandbox import Transfer
from cedarscope.wire.classad import Ad


class Event:
    def __init__(self, time: float, frame: int) -> None:
        self.time = time
        self.frame = frame

    def tell(self, observer: "Observer") -> None:
        raise NotImplementedError


@mypyc_attr(free_list_len=1)
class Message(Event):
    """One CEDAR message, timed by its last packet. `fields` holds secrets as they are; `masking` hides them."""

    prefixed: bool = False  # it was decrypted, so each of its strings had a length
    captured: int = 0  # the bytes of the capture that brought it, framing included
    unopened: int = 0  # of those, the bytes that no key opened

    def __init__(self, connection: Connection, side: int, size: int, time: float, frame: int) -> None:
        super().__init__(time, frame)
        self.connection = connection
        self._end = side ^ connection.flipped
        self.size = size  # of its plaintext, known even when sealed
        self.layout: Layout = UNKNOWN
        self.fields: Fields = {}
        self.sealed = False  # some or all of its fields are missing for want of a key

    def __repr__(self) -> str:
        return f"<Message {self.type} in frame {self.frame}>"

    @property
    def type(self) -> str:
        return self.layout.name

    @property
    def side(self) -> int:
        """The sender's, as the roles now stand: a message can be what shows that they are reversed."""
        return self._end ^ self.connection.flipped

    @property
    def from_client(self) -> bool:
        return self.side == CLIENT

    @property
    def src(self) -> str:
        return self.connection.address(self.side)

    @property
    def dst(self) -> str:
        return self.connection.address(1 - self.side)

    def ad(self, name: str) -> Ad | None:
        value = self.fields.get(name)
        return value if isinstance(value, Ad) else None

    def integer(self, name: str) -> int | None:
        value = self.fields.get(name)
        return value if isinstance(value, int) else None

    def string(self, name: str) -> str:
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""

    def seal(self, layout: Layout | None) -> None:
        """Marks it as opened by no key. `layout` is what it must be, if its place in the conversation says."""
        self.layout = SEALED if layout is None else layout
        self.sealed = self.connection.sealed = self.connection.encrypted = True
        self.unopened = self.captured

    def tell(self, observer: "Observer") -> None:
        observer.message(self)


class Fragment(Message):
    """Unknown bytes that made no whole message, because a close, a hole or an end of the capture cut into it.

    Its type is UNKNOWN. It tells nothing about the pool, so it goes to a method of its own.
    """

    def tell(self, observer: "Observer") -> None:
        observer.fragment(self)


class Opened(Event):
    """A command's handshake is over, as far as can be seen, and its payload is next."""

    def __init__(self, connection: Connection, time: float, frame: int) -> None:
        super().__init__(time, frame)
        self.connection = connection

    def tell(self, observer: "Observer") -> None:
        observer.opened(self)


class Ended(Event):
    """A TCP connection, CEDAR or not, is over: closed, aged out, or at the capture's end. Comes once for each.

    If a message was still owed, `awaited` is its type and `awaited_from` its sender.
    """

    def __init__(
        self, connection: Connection, awaited: str, awaited_from: int, mid_message: bool, time: float, frame: int
    ) -> None:
        super().__init__(time, frame)
        self.connection = connection
        self.awaited = awaited
        self.awaited_from = awaited_from
        self.mid_message = mid_message

    def tell(self, observer: "Observer") -> None:
        observer.ended(self)


class Waiting(Event):
    """Comes each second while a connection is stuck: a message is owed, or a SYN or data goes unanswered."""

    awaited: str = ""
    awaited_from: int = CLIENT
    prompt: bool = False  # a healthy peer would have sent it at once
    transfer: Transfer | None = None
    in_file: bool = False

    def __init__(self, connection: Connection, since: float, time: float, frame: int) -> None:
        super().__init__(time, frame)
        self.connection = connection
        self.since = since  # when new bytes last arrived

    def tell(self, observer: "Observer") -> None:
        observer.waiting(self)


class TransferEvent(Event):
    """A transfer began, or is `over`."""

    def __init__(self, transfer: Transfer, over: bool, time: float, frame: int) -> None:
        super().__init__(time, frame)
        self.transfer = transfer
        self.over = over

    def tell(self, observer: "Observer") -> None:
        observer.transfer(self)


class LostFragments(Event):
    """A UDP message never became whole. Timed by its last fragment, though reported later."""

    def __init__(self, connection: Connection, seen: int, count: int, cut_off: bool, time: float, frame: int) -> None:
        super().__init__(time, frame)
        self.connection = connection
        self.seen = seen
        self.count = count  # 0 if the last fragment is among the missing
        self.cut_off = cut_off  # the capture ended before the receiver would have given up

    def tell(self, observer: "Observer") -> None:
        observer.lost_fragments(self)


class GaveUp(Event):
    """One of cedarscope's own limits made it give something up."""

    def __init__(self, name: str, detail: str, time: float, frame: int) -> None:
        super().__init__(time, frame)
        self.name = name
        self.detail = detail

    def tell(self, observer: "Observer") -> None:
        observer.limit(self)


class LookupTrouble(Event):
    """A DNS query is still unanswered, or was answered late or with an error. It comes again at each retry."""

    def __init__(
        self, client: str, server: str, query: bytes, asked_at: float, code: int, time: float, frame: int
    ) -> None:
        super().__init__(time, frame)
        self.client = client
        self.server = server
        self.query = query  # as it was sent
        self.asked_at = asked_at
        self.code = code  # the reply's RCODE, or `dns.UNANSWERED`

    def tell(self, observer: "Observer") -> None:
        observer.lookup(self)


class CaptureLapse(Event):
    """The capture may not have been watching at some time since `start`. `streams.listener` lists the signs."""

    def __init__(self, sign: str, start: float, time: float) -> None:
        super().__init__(time, 0)
        self.sign = sign
        self.start = start

    def tell(self, observer: "Observer") -> None:
        observer.lapse(self)


class Tick(Event):
    """Time has passed. Comes at most once a second, after that second's `Waiting` events."""

    def tell(self, observer: "Observer") -> None:
        observer.tick(self)


@mypyc_attr(allow_interpreted_subclasses=True)
class Observer:
    """Receives events. Override the kinds that matter, or `event` to get them all."""

    def event(self, event: Event) -> None:
        event.tell(self)

    def message(self, message: Message) -> None:
        pass

    def fragment(self, fragment: Fragment) -> None:
        pass

    def opened(self, event: Opened) -> None:
        pass

    def ended(self, event: Ended) -> None:
        pass

    def waiting(self, event: Waiting) -> None:
        pass

    def transfer(self, event: TransferEvent) -> None:
        pass

    def lost_fragments(self, event: LostFragments) -> None:
        pass

    def limit(self, event: GaveUp) -> None:
        pass

    def lookup(self, event: LookupTrouble) -> None:
        pass

    def lapse(self, event: CaptureLapse) -> None:
        pass

    def tick(self, event: Tick) -> None:
        pass

    def finish(self, time: float) -> None:
        """The capture is over, and every connection has ended."""


class Tee(Observer):
    """Tells two observers of each event."""

    def __init__(self, first: Observer, second: Observer) -> None:
        self._first = first
        self._second = second

    def event(self, event: Event) -> None:
        self._first.event(event)
        self._second.event(event)

    def finish(self, time: float) -> None:
        self._first.finish(time)
        self._second.finish(time)
