"""The base of most records."""

from typing import Any, Self, cast

from mypy_extensions import mypyc_attr


@mypyc_attr(serializable=True)
class Frozen:
    """Stands in for a NamedTuple, which is slower to define at start-up, and for compiled code to make and call.

    A subclass sets each attribute once, in its `__init__`. Do not declare them `Final`: mypyc 2.5 miscompiles some
    conditions that read such an attribute.
    """

    def _asdict(self) -> dict[str, Any]:
        return dict(cast(dict[str, Any], self.__getstate__()))

    def _replace(self, **changes: Any) -> Self:
        values, kind = self._asdict(), cast(Any, type(self))
        if not changes.keys() <= values.keys():
            raise AttributeError(f"{kind.__name__} lacks one of {list(changes)}")
        changed = kind.__new__(kind)
        for name, value in (values | changes).items():
            _SET(changed, name, value)
        return cast(Self, changed)

    def _set_once(self, name: str, value: object) -> None:
        if hasattr(self, name):
            raise AttributeError(f"a record's {name} never changes")
        _SET(self, name, value)

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and self.__getstate__() == other.__getstate__())

    def __hash__(self) -> int:
        return hash(tuple(self._asdict().values()))

    def __repr__(self) -> str:
        values = ", ".join([f"{name}={value!r}" for name, value in self._asdict().items()])
        return f"{type(self).__name__}({values})"


_SET: Any = object.__setattr__
# Inside the class, this would also slow down every compiled `__init__`.
setattr(Frozen, "__setattr__", Frozen._set_once)  # noqa: B010
