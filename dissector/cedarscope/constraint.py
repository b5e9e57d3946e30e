"""Evaluates ClassAd constraints, with HTCondor's own library."""

import re
from collections.abc import Callable
from contextlib import suppress

from cedarscope.errors import CedarscopeError
from cedarscope.wire.classad import Ad

_INSTALL = "--constraint needs HTCondor's Python bindings: pip install htcondor"


def compile_constraint(text: str) -> Callable[[Ad], bool]:
    try:
        import classad2
    except ImportError:
        raise CedarscopeError(_INSTALL) from None
    try:
        expression = classad2.ExprTree(text)
    except classad2.ClassAdException:
        raise CedarscopeError(f"--constraint is not a ClassAd expression: {text}") from None

    def holds(ad: Ad) -> bool:
        # Line by line, so that one attribute that does not parse costs only itself.
        scope = classad2.ClassAd()
        items = {name.lower(): f"{name} = {value}" for name, value in ad.items()}
        wanted = set(_names(text))
        while wanted:
            if (line := items.pop(wanted.pop(), None)) is not None:
                wanted |= set(_names(line))
                with suppress(classad2.ClassAdException):
                    scope.update(classad2.parseOne(line.encode(errors="replace").decode(), classad2.ParserType.Old))
        result = expression.eval(scope)
        return type(result) in (bool, int, float) and bool(result)

    return holds


def _names(text: str) -> list[str]:
    """Every word that could refer to an attribute. Parsing only those is what keeps a large pool quick."""
    return re.findall(r"\w+", text.lower())
