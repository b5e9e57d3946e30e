"""Evaluates ClassAd constraints, with HTCondor's own library."""

import re
from collections.abc import Callable
from contextlib import suppress

from cedarscope.errors import CedarscopeError
from cedarscope.wire.classad import Ad

MAX_OPERATORS = 5000  # in the attributes that one ad needs; the library recurses on each, and would overflow its stack
_OPERATOR_OR_STRING = re.compile(r"""([-+*/%^?.\[]|[&|<>=!]+|\bis(?:nt)?\b)|"(?:\\"|[^"])*"?""", re.IGNORECASE)
_INSTALL = "--constraint needs HTCondor's Python bindings: pip install htcondor"


def compile_constraint(text: str, on_note: Callable[[str], None]) -> Callable[[Ad], bool]:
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
        wanted, operators = set(_names(text)), 0
        while wanted:
            if (line := items.pop(wanted.pop(), None)) is not None:
                wanted |= set(_names(line))
                operators += sum(map(bool, _OPERATOR_OR_STRING.findall(line)))
                if operators > MAX_OPERATORS:
                    on_note(f"left out {ad.get('Name')}: --constraint would take over {MAX_OPERATORS:,} operators")
                    return False
                with suppress(classad2.ClassAdException, ValueError):
                    scope.update(classad2.parseOne(line.encode(errors="replace").decode(), classad2.ParserType.Old))
        try:
            result = expression.eval(scope)
        except (classad2.ClassAdException, ValueError):  # too deep, or a string that is not UTF-8
            on_note(f"left out {ad.get('Name')}: HTCondor's library cannot evaluate --constraint for it")
            return False
        return type(result) in (bool, int, float) and bool(result)

    return holds


def _names(text: str) -> list[str]:
    """Every word that could refer to an attribute. Parsing only those is what keeps a large pool quick."""
    return re.findall(r"\w+", text.lower())
