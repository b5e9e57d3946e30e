"""How a dialogue asks for its next message.

A dialogue is a generator: it yields an `Expectation` and is sent the `Message`, so a conversation reads top to bottom.
"""

from collections.abc import Generator
from typing import Final, TypeVar

from cedarscope.protocol.commands import CLIENT
from cedarscope.protocol.events import Message
from cedarscope.protocol.layout import Shape
from cedarscope.wire.channel import Body
from cedarscope.wire.classad import Ad

# How a message is owed.
NOT_OWED: Final = 0
EVENTUALLY: Final = 1
PROMPTLY: Final = 2


class OutOfStep(Exception):
    """Thrown into a dialogue when a message that it depends on is missing from the capture or fits no layout."""


class Closed(Exception):
    """Thrown into a dialogue when the message that it expects can no longer come."""


class Expectation:
    def __init__(self, side: int, owed: int, client: Shape | None, server: Shape | None) -> None:
        self.side = side  # who owes it
        self.owed = owed
        self.client = client
        self.server = server
        self.tolerant = False  # an unreadable message is sent in as UNKNOWN, where it would raise OutOfStep
        self.tentative = False  # messages and fragments are sent in unreported, and the dialogue reports them
        self.lasting = False  # it holds for every later message too, so the link lets go of the dialogue
        self.body: Body | None = None  # set if a file's data is next, and no message
        self.peek = 0  # if set, only a look at that many bytes is wanted

    def shape(self, side: int) -> Shape | None:
        return self.client if side == CLIENT else self.server

    def awaited(self) -> str:
        """The type of the message that is owed."""
        shape = self.shape(self.side)
        return "" if shape is None else shape.name


_T = TypeVar("_T")
Dialogue = Generator[Expectation, Message, _T]


def expect(side: int, shape: Shape, owed: int = PROMPTLY) -> Expectation:
    return Expectation(side, owed, shape, None) if side == CLIENT else Expectation(side, owed, None, shape)


def allow(side: int, shape: Shape) -> Expectation:
    """The conversation may also end here."""
    return expect(side, shape, NOT_OWED)


def either(side: int, shape: Shape, other: Shape, owed: int = NOT_OWED) -> Expectation:
    """Whichever comes first: `shape` from `side`, or `other` from its peer."""
    return Expectation(side, owed, shape, other) if side == CLIENT else Expectation(side, owed, other, shape)


def either_or_unknown(side: int, shape: Shape, other: Shape, owed: int = NOT_OWED) -> Expectation:
    """As `either`, for a dialogue that can carry on after a message is lost."""
    expected = either(side, shape, other, owed)
    expected.tolerant = True
    return expected


def from_now_on(client: Shape, server: Shape) -> Expectation:
    """A dialogue's last: either side may send any number of messages, and none depends on another."""
    expected = either_or_unknown(CLIENT, client, server)
    expected.lasting = True
    return expected


def tentative(side: int, shape: Shape, other: Shape | None, owed: int = NOT_OWED) -> Expectation:
    """For a dialogue that cannot tell what a message is until it has seen later ones."""
    expected = Expectation(side, owed, shape, other) if side == CLIENT else Expectation(side, owed, other, shape)
    expected.tolerant = expected.tentative = True
    return expected


def file_data(side: int, shape: Shape, body: Body) -> Expectation:
    expected = expect(side, shape, EVENTUALLY)
    expected.body = body
    return expected


def peek(side: int, shape: Shape, size: int) -> Expectation:
    """The next bytes as the field `bytes`, without taking them."""
    expected = expect(side, shape, EVENTUALLY)
    expected.peek = size
    return expected


def number(message: Message, name: str) -> int:
    """An integer that the dialogue cannot go on without."""
    value = message.integer(name)
    if value is None:
        raise OutOfStep
    return value


def required_ad(message: Message, name: str = "ad") -> Ad:
    """An ad that the dialogue cannot go on without."""
    ad = message.ad(name)
    if ad is None:
        raise OutOfStep
    return ad
