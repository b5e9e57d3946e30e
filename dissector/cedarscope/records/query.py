"""What a query asks for, with secrets masked."""

from typing import Final, NamedTuple

from cedarscope.capture.bounded import Bounded
from cedarscope.protocol.events import Message
from cedarscope.records.clipping import clipped
from cedarscope.wire.classad import Ad
from cedarscope.wire.literals import string_value
from cedarscope.wire.secrets import mask_expression, mask_text

QUEUE_QUERY: Final = "GetAllJobsByConstraint"  # how an old condor_q asks
MAX_TEXT: Final = 8192  # characters of a constraint or a projection
_MAX_TYPES: Final = 8
_MAX_KNOWN: Final = 1000


class Query(NamedTuple):
    constraint: str  # "true" if it wants every ad
    projection: str  # the attributes, with spaces between them; empty if it wants whole ads


class QueryReader:
    """A poller sends the same bytes again and again, so those are read only once."""

    def __init__(self) -> None:
        self._known: Bounded[bytes, Query] = Bounded(_MAX_KNOWN)

    def read(self, message: Message) -> Query | None:
        if message.layout.name == QUEUE_QUERY:
            return Query(_constraint(message.string("constraint")), _names(message.string("projection")))
        ad = message.ad("query")
        if ad is None and (ad := message.ad("request")) is None:
            return None
        if ad.stop - ad.start > MAX_TEXT:
            return _query(ad)
        data = ad.data[ad.start : ad.stop]
        return self._known.get(data) or self._known.put(data, _query(ad))


def _query(ad: Ad) -> Query:
    """A query for several types of ad may have a constraint and a projection for each, such as MachineProjection."""
    constraints, projections = [_constraint(ad.expression("Requirements") or "")], [_projection(ad, "Projection")]
    for kind in mask_text(ad.spelled_string("TargetType")).split(",")[:_MAX_TYPES]:
        if kind and (constraint := ad.spelled(f"{kind}Requirements")):
            constraints.append(f"{kind}: {_constraint(constraint)}")
        if kind and (projection := _projection(ad, f"{kind}Projection")):
            projections.append(f"{kind}: {projection}")
    constraint = "; ".join([each for each in constraints if each != "true"]) or "true"
    return Query(clipped(constraint, MAX_TEXT), clipped("; ".join([each for each in projections if each]), MAX_TEXT))


def _constraint(expression: str) -> str:
    return clipped(mask_expression(expression), MAX_TEXT) or "true"


def _projection(ad: Ad, name: str) -> str:
    expression = ad.expression(name) or ""
    names = string_value(expression)
    return clipped(mask_expression(expression), MAX_TEXT) if names is None else _names(names)


def _names(text: str) -> str:
    return clipped(" ".join(mask_text(text).replace("\\n", " ").replace(",", " ").split()), MAX_TEXT)
