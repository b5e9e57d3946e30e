"""The ICMP errors that explain a TCP connection's fate (RFC 792, RFC 1812, RFC 4443)."""

from typing import Final

from cedarscope.capture.packet import ICMP, ICMPV6

# By protocol and type: the meaning, and the codes that mean something else.
ERRORS: Final[dict[tuple[int, int], tuple[str, dict[int, str]]]] = {
    (ICMP, 3): (
        "no-route",
        {2: "port-unreachable", 3: "port-unreachable", 4: "too-big"} | dict.fromkeys((9, 10, 13), "prohibited"),
    ),
    (ICMP, 11): ("no-route", {}),  # time exceeded: a routing loop
    (ICMPV6, 1): ("no-route", {4: "port-unreachable"} | dict.fromkeys((1, 5, 6), "prohibited")),
    (ICMPV6, 2): ("too-big", {}),
    (ICMPV6, 3): ("no-route", {}),
}


def error_name(protocol: int, kind: int, code: int) -> str:
    """A value of `Flow.icmp`, or "" if the message is no such error."""
    if (protocol, kind) not in ERRORS:
        return ""
    usual, by_code = ERRORS[protocol, kind]
    return by_code.get(code, usual)
