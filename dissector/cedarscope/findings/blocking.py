"""Whether a daemon that does not answer was itself waiting for a name server."""

from typing import Final

from cedarscope.findings.occurrence import Occurrence
from cedarscope.findings.rule import Rule
from cedarscope.findings.words import duration, quote
from cedarscope.pool.dns import Lookup
from cedarscope.pool.party import Party
from cedarscope.pool.pool import Pool
from cedarscope.protocol.dns import UNANSWERED

_ONE_TRY: Final = 10.0  # seconds for which a resolver may still wait after it last sent a query
_TOGETHER: Final = 1.0  # seconds


def blocking_lookup(pool: Pool, daemon: Party, waiter: Party, since: float, until: float) -> Lookup | None:
    """A look-up by the daemon's host that hung from the start of this span.

    Any program may have made it, so it counts only if it is about one of the pool's hosts or in their domain.
    """
    for lookup in pool.dns.slow(daemon.address, since - _ONE_TRY):
        is_open = lookup.code == UNANSWERED or lookup.last_seen > (since + until) / 2
        is_ours = lookup.subject == waiter.address or _is_about_the_pool(pool, lookup.subject, daemon)
        if is_open and is_ours and lookup.asked_at <= since + _TOGETHER:
            return lookup
    return None


def _is_about_the_pool(pool: Pool, subject: str, daemon: Party) -> bool:
    domain, directory = daemon.machine.lower().partition(".")[2], pool.directory
    if directory.addresses.get(subject) is not None or directory.machines.get(subject) is not None:
        return True
    return bool(domain) and subject.endswith(f".{domain}")


def add_silent_name_server(rule: Rule, occurrence: Occurrence) -> None:
    """For an occurrence that is about a silent daemon."""
    daemon = occurrence.parties[0]
    lookup = blocking_lookup(rule.pool, daemon, occurrence.parties[-1], occurrence.since, occurrence.last)
    if lookup is None:
        return
    subject = quote(lookup.subject)
    fate = "got no answer" if lookup.code == UNANSWERED else f"waited {duration(lookup.last_seen - lookup.asked_at)}"
    occurrence.summary += (
        f" Meanwhile its host asked the name server {lookup.server} about {subject} and {fate}. A daemon does nothing "
        "else while it waits for DNS."
    )
    occurrence.evidence |= {"name_server": lookup.server, "looked_up": subject}
    occurrence.log_line = "WARNING: Saw slow DNS query"
    occurrence.advice = (
        f"Mend the name server {lookup.server} or the way to it, or take it out of /etc/resolv.conf on "
        f"{daemon.name()}. Until then, an entry in /etc/hosts there avoids the look-up."
    )
    if lookup.frame not in occurrence.frames:
        occurrence.frames.append(lookup.frame)
