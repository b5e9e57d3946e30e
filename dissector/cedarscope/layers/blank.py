"""Empty layers for a session, which makes several for each message. Scapy's constructor would be most of its work."""

import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from scapy.packet import Packet

_Layer = TypeVar("_Layer", bound=Packet)
_Setter = Callable[[Packet, object], None]
# Each layer has its own of these. Scapy itself shares the other containers between the layers of a class.
_OWN = ("fields", "overloaded_fields", "post_transforms", "time")
_set_fields, _set_overloaded_fields, _set_post_transforms, _set_time = (vars(Packet)[name].__set__ for name in _OWN)


def blank_layer(cls: type[_Layer], fields: dict[str, object]) -> _Layer:
    """As `cls(**fields)`, for values in Scapy's internal form. A field whose default is a list is needed."""
    layer = object.__new__(cls)
    for set_slot, value in _shared_slots(cls):
        set_slot(layer, value)
    _set_fields(layer, fields)
    _set_overloaded_fields(layer, {})
    _set_post_transforms(layer, [])
    _set_time(layer, time.time())
    return layer


@cache
def _shared_slots(cls: type[Packet]) -> list[tuple[_Setter, object]]:
    """What the constructor of this version of Scapy puts in each slot."""
    model = cls()
    names = [name for name in dict.fromkeys(Packet.__slots__) if name not in _OWN and hasattr(model, name)]
    return [(_setter(name, model), getattr(model, name)) for name in names]


def _setter(name: str, model: Packet) -> _Setter:
    if name in vars(model):  # a class attribute hides the slot, as IPv6's `name` does
        return lambda layer, value: object.__setattr__(layer, name, value)
    setter: _Setter = vars(Packet)[name].__set__
    return setter
