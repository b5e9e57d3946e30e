"""What a daemon's restart explains, for the rules whose findings it brings about."""

from typing import Final

from cedarscope.findings.kind import CULPRIT, Cause
from cedarscope.findings.occurrence import Occurrence
from cedarscope.pool.party import Party


def _is_that_daemon(party: Party, restart: Occurrence) -> bool:
    daemon = restart.parties[0]
    return party.shares_machine(daemon) and party.daemon in (daemon.daemon, "")


def _involves_it(restart: Occurrence, effect: Occurrence) -> bool:
    return any(_is_that_daemon(party, restart) for party in effect.parties)


def _is_about_it(restart: Occurrence, effect: Occurrence) -> bool:
    return _is_that_daemon(effect.parties[0], restart)


def _met_it_gone(restart: Occurrence, effect: Occurrence) -> bool:
    is_refusal = effect.evidence.get("cause") in (None, "not-listening")
    return _is_about_it(restart, effect) and is_refusal and not effect.transfer_started


# A connection that the daemon closed or refused while it was down.
WHILE_RESTARTING: Final = Cause("daemon-restarted", CULPRIT, 2.0, _met_it_gone)
# Its peers keep its old address and sessions until they next use them, which may be two updates later.
AFTER_A_RESTART: Final = Cause("daemon-restarted", CULPRIT, 660.0, _is_about_it)
# Something that is missing from a span in which the sender or the receiver restarted.
ACROSS_A_RESTART: Final = Cause("daemon-restarted", CULPRIT, 0.0, _involves_it)
