"""The values of ClassAd expressions that need no evaluation, read as `condor_status -json` prints them."""

import re
from typing import Final

MAX_NESTING: Final = 64

# In the old syntax the only escape is \", and at the very end it is a backslash and the closing quote.
STRING: Final = r'"(?:[^"\\]++|\\"(?!\s*\Z)|\\)*+"'
# A string that never closes runs to the end. Otherwise each quote within it would start another search.
_TOKEN: Final = re.compile(rf"{STRING}?|'[^']*+'|[\[\]{{}}(),;]", re.DOTALL)
_WHOLE_STRING: Final = re.compile(STRING, re.DOTALL)
_REAL: Final = re.compile(r"-?(?:\d++\.\d*+|\.\d++|\d++(?=[eE]))(?:[eE][-+]?\d{1,3})?", re.ASCII)
_WORDS: Final[dict[str, object]] = {"true": True, "false": False, "undefined": None}


def string_value(expression: str) -> str | None:
    if len(expression) < 2 or expression[0] != '"' or expression[-1] != '"':
        return None
    body = expression[1:-1]
    if '"' not in body:
        return body
    return body.replace('\\"', '"') if _WHOLE_STRING.fullmatch(expression) else None


def integer_value(expression: str) -> int | None:
    digits = expression[1:] if expression.startswith("-") else expression
    return int(expression) if len(digits) <= 20 and digits.isdigit() and digits.isascii() else None


def string_literal(value: str) -> str:
    return '"' + value.replace('"', '\\"') + '"'


def value_of(expression: str, depth: int = 0) -> object:
    """A str, int, float, bool, None, list or dict. Anything else becomes the string `/Expr(...)/`."""
    if (string := string_value(expression)) is not None:
        return string
    if (integer := integer_value(expression)) is not None:
        return integer
    if expression.lower() in _WORDS:
        return _WORDS[expression.lower()]
    if _REAL.fullmatch(expression) and abs(float(expression)) != float("inf"):
        return float(expression)
    if depth < MAX_NESTING and (members := _members(expression)) is not None:
        if expression[0] == "{":
            return [value_of(member, depth + 1) for member in members]
        pairs = [member.partition("=") for member in members]
        return {name.strip(" '"): value_of(value.strip(), depth + 1) for name, _, value in pairs}
    return f"/Expr({expression})/"


def _members(expression: str) -> list[str] | None:
    """The parts of an expression that is one list or one nested ad and nothing more."""
    if expression[:1] + expression[-1:] not in ("{}", "[]"):
        return None
    members: list[str] = []
    depth, start = 0, 1
    for token in _TOKEN.finditer(expression):
        symbol = token[0]
        if symbol in ("{", "[", "("):
            depth += 1
        elif symbol in ("}", "]", ")"):
            depth -= 1
        if depth == 0 or (depth == 1 and symbol in (",", ";")):
            members.append(expression[start : token.start()].strip())
            start = token.end()
        if depth == 0:
            break
    return [member for member in members if member] if depth == 0 and start == len(expression) else None
