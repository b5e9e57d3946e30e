"""How secrets are masked in free text and in ClassAd expressions. wireshark/runtime/secrets.lua does the same.

Anyone can send this text, so every rule must take linear time.
"""

import re
from typing import Final

from cedarscope.wire.literals import STRING, string_literal, string_value
from cedarscope.wire.secret_names import SERVER_ATTRIBUTES, is_private

HIDDEN: Final = "(hidden)"
MIN_BLOB: Final = 40  # characters of base64; a shorter run cannot be told from a word
SURE_BLOB: Final = 200  # characters, from which a run is a blob unless it is all small letters

# A claim id is its public session id, `#`, an optional [policy] and the key.
CLAIM_ID: Final = re.compile(r"((?:admin_)?<[^<>]*>(?:#\d+(?=#))*)#(?:\[[^\]#]*+\])?(\w*)")
_KEY_TAIL: Final = re.compile(r"#(?:\[[^\]#]*+\])?[0-9a-fA-F]{32,}")
_TOKEN_SIGNATURE: Final = re.compile(r"(?<![\w-])(eyJ[\w-]+\.[\w-]+)\.[\w-]+", re.ASCII)
# Values that give nothing away under any name, such as those of HasToken and of a GPU's Capability.
_TRIVIAL: Final = re.compile(r'""|\{ *\}|true|false|undefined|-?\d{1,3}|-?\d+\.\d+', re.ASCII | re.IGNORECASE)

_WORD: Final = re.compile(r'[^\s"]++', re.ASCII)
_LOGIN: Final = re.compile(r"(?<![\w.%+@-])[\w.%+@-]++:(?!\d++[/?,>])", re.ASCII)  # a user, and no port after it
_SERVER: Final = re.compile(r"(?:[\w.-]*|\[[0-9a-fA-F:.]*\])(?::\d+)?", re.ASCII)
_URL: Final = re.compile(r'(://[^\s?"]*+)(\?[^\s"]+)?', re.ASCII)  # also matches with no query, to rescan nothing
_BASE64: Final = re.compile(
    rf"(?<![\w+/.-])([A-Za-z0-9+/]{{{MIN_BLOB},}}+)((?:(?:\r?\n|\\n)[A-Za-z0-9+/]++)*+)(=*+)(\.?[\w-])?", re.ASCII
)
_CAPITALS: Final = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_NOT_BASE64: Final = re.compile(r"\\n|\s")
# A name and what ties a value to it: name=, name ==, "name": or --name and a space.
_SETTING: Final = re.compile(
    r"""(?<![\w-])(?:([\w-]++)(?:["']?+ *+(?:=[?!]=|[=!]?=)|["'] *+:) *+|--([\w-]++) ++(?!-))""", re.ASCII
)
_SETTING_VALUE: Final = re.compile(r""""([^"]*)|'([^']*)|(\S*)""", re.ASCII)
_AUTHORIZATION: Final = re.compile(r"""Authorization: [^"'\n]+""")
_BEARER: Final = re.compile(r"Bearer (?!eyJ)[\w.~+/=-]{16,}", re.ASCII)
_ARGUMENTS: Final = " with arguments "  # in a starter's report that it could not execute a job
_AFTER_ARGUMENTS: Final = ": (errno="

_TOKEN: Final = re.compile(rf"{STRING}?|(\w++)('?+\s*+=(?![=?!])\s*+)?|&&|\|\||;", re.ASCII)
_STRUCTURE: Final = re.compile(rf"{STRING}?|[\[\]{{}}();]")


def session_of(claim_id: str) -> str:
    """The public part of a claim id, or nothing if it is not one."""
    match = CLAIM_ID.match(claim_id)
    return match[1] if match else ""


def mask_secret(value: str) -> str:
    """Keeps only the public part of each claim id in a value that is secret as a whole."""
    if not value:
        return value
    return " ".join(f"{match[1]}#..." for match in CLAIM_ID.finditer(value)) or HIDDEN


def session_of_masked(masked: str) -> str:
    """As `session_of`, but quicker, for what `mask_secret` gave."""
    session, mark, _ = masked.partition("#...")
    return session if mark else ""


def is_secret(name: str, expression: str) -> bool:
    """Whether an attribute's value is secret as a whole."""
    return is_private(name) and not _TRIVIAL.fullmatch(expression)


# Free text.


def mask_text(value: str) -> str:
    """Masks whatever can be recognised as a secret within any text, such as a hold reason, a path or a URL."""
    value = _mask_urls(_mask_keys(value))
    if len(value) >= MIN_BLOB:
        value = _BASE64.sub(_mask_blob, value)
    if _ARGUMENTS in value:
        before, _, arguments = value.partition(_ARGUMENTS)
        end = arguments.rfind(_AFTER_ARGUMENTS)
        value = before + _ARGUMENTS + HIDDEN + (arguments[end:] if end >= 0 else "")
    if "Authorization: " in value:
        value = _AUTHORIZATION.sub(f"Authorization: {HIDDEN}", value)
    if "Bearer " in value:
        value = _BEARER.sub(f"Bearer {HIDDEN}", value)
    if "=" in value or ":" in value or "--" in value:
        value = _mask_settings(value)
    return value


def _mask_keys(value: str) -> str:
    if "#" in value:
        value = _KEY_TAIL.sub("#...", value)
    if "eyJ" in value:
        value = _TOKEN_SIGNATURE.sub(r"\1....", value)
    return value


def _mask_urls(value: str) -> str:
    if "@" in value and ":" in value:
        value = _WORD.sub(_mask_logins, value)
    if "://" in value:
        value = _URL.sub(lambda url: f"{url[1]}?..." if url[2] else url[1], value)
    return value


def _mask_logins(word: re.Match[str]) -> str:
    parts = word[0].split("://")
    return "://".join([_mask_login(part, index > 0) for index, part in enumerate(parts)])


def _mask_login(part: str, has_scheme: bool) -> str:
    """Users often leave a slash or an @ in a password unescaped, so a password runs to the last @."""
    start = end = -1
    if has_scheme and (at := part.partition("/")[0].rfind("@")) >= 0:
        start, end = 0, at
    last = part.partition("@sha256:")[0].rfind("@")  # a container image's digest also follows an @
    login = _LOGIN.search(part, 0, max(last, 0))
    if login and "<" not in part[: login.start()]:  # a daemon's address is full of colons
        start, end = 0 if start == 0 else login.start(), max(last, end)
    if start < 0:
        return part
    # If a question mark came before the @, then what follows may be the rest of a query.
    return part[:start] + ("...?..." if "?" in part[:end] else "..." + part[end:])


def _mask_blob(match: re.Match[str]) -> str:
    line, padding = match[1], match[3]
    if match[4] and not padding:  # it is part of a file's name or of a token
        return match[0]
    letters = line.encode().translate(None, b"0123456789+/")
    small = len(letters.translate(None, _CAPITALS))
    capitals = len(letters) - small
    # Two in five characters of base64 are capitals and one in 64 is a slash, which tells it from names and paths.
    is_mixed = (4 * capitals >= len(line) and 8 * small >= len(line)) or (len(line) >= SURE_BLOB and small < len(line))
    size = len(line) + len(_NOT_BASE64.sub("", match[2]))
    is_padded = padding in ("=", "==") and (size + len(padding)) % 4 == 0 and not match[4]
    if is_padded or (is_mixed and 12 * line.count("/") < len(line)):
        return f"({size * 3 // 4} bytes in base64){match[4] or ''}"
    return match[0]


def _mask_settings(text: str) -> str:
    parts: list[str] = []
    copied = at = 0
    while setting := _SETTING.search(text, at):
        at = setting.end()
        if is_private(setting[1] or setting[2]) and (value := _SETTING_VALUE.match(text, at)):
            start, at = value.span(value.lastindex or 0)
            if not _TRIVIAL.fullmatch(text, start, at):
                parts += [text[copied:start], mask_secret(text[start:at])]
                copied = at
    return "".join(parts) + text[copied:]


# ClassAd expressions.


def mask_attribute(name: str, expression: str, private: bool = False) -> str:
    """The ClassAd expression to show for an attribute. `private` says that its sender marked it as secret."""
    if not private and is_ordinary(name):
        return mask_expression(expression)
    if _TRIVIAL.fullmatch(expression):
        return expression
    if private or is_private(name):
        return f'"{mask_secret(expression)}"'
    _, at, server = (string_value(expression) or expression).rpartition("@")
    return f'"{"...@" if at else ""}{server if _SERVER.fullmatch(server) else HIDDEN}"'


def is_ordinary(name: str) -> bool:
    """Whether an attribute's name has no bearing on how its value is masked."""
    return not is_private(name) and name.lower() not in SERVER_ATTRIBUTES


def mask_expression(expression: str) -> str:
    """Masks each string as text, the secret attributes of nested ads, and strings that are compared with a secret."""
    if expression.isdigit():
        return expression
    if '"' not in expression and "[" not in expression:
        return _mask_urls(_mask_keys(expression))
    if string_value(expression) is not None:
        return _mask_string(expression)
    parts: list[str] = []
    strings: list[int] = []  # where in `parts` the strings of the present clause are
    names_secret = False
    at = 0
    while True:
        token = _TOKEN.search(expression, at)
        if token is None or token[0] in ("&&", "||", ";"):
            for index in strings:
                parts[index] = f'"{mask_secret(parts[index][1:-1])}"' if names_secret else _mask_string(parts[index])
            strings, names_secret = [], False
        if token is None:
            return _mask_keys("".join(parts) + expression[at:])
        name = token[1]
        parts += [expression[at : token.start()], token[0]]
        at = token.end()
        if token[0].startswith('"'):
            strings.append(len(parts) - 1)
        elif token[2] and not is_ordinary(name):
            value = expression[at : _end_of_value(expression, at)].rstrip(" ")
            parts.append(mask_attribute(name, value))
            at += len(value)
        elif name and not token[2] and is_private(name):
            names_secret = True


def _mask_string(literal: str) -> str:
    is_closed = len(literal) > 1 and literal.endswith('"')
    value = (literal[1:-1] if is_closed else literal[1:]).replace('\\"', '"')
    masked = mask_text(value)
    return literal if masked == value else string_literal(masked)


def _end_of_value(expression: str, start: int) -> int:
    """Where the value of a nested ad's attribute ends."""
    depth = 0
    for token in _STRUCTURE.finditer(expression, start):
        symbol = token[0]
        if depth == 0 and symbol in (";", "]", "}", ")"):
            return token.start()
        depth += (symbol in ("[", "{", "(")) - (symbol in ("]", "}", ")"))
    return len(expression)
