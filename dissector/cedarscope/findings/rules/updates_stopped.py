"""Daemons that stop sending updates without saying goodbye."""

from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.kind import COLLECTOR, MACHINES, OBSTACLES, Cause, Kind, Threshold
from cedarscope.findings.occurrence import INFERRED, NOTE, WARNING, Occurrence
from cedarscope.findings.rule import Rule, RuleSetting
from cedarscope.findings.stale_ads import StaleAds
from cedarscope.findings.words import duration, sentence
from cedarscope.pool.ads import LIFETIME
from cedarscope.pool.advertisers import SHORTEST_TIMER, USUAL_INTERVAL, Advertiser
from cedarscope.pool.party import TOOLS
from cedarscope.protocol.commands import CLIENT, SERVER, UPDATE_WITH_ACK
from cedarscope.records.events import BrokenUdpMessage, CaptureEnd, ConnectionOpened, Second

_TOLERANCE: Final = 0.15
_DAEMONS: Final = ("startd", "master", "schedd", "negotiator", "collector", "")  # the last: sealed, so not known
_SWEEP_COST: Final = 0.001  # seconds of packet time between sweeps, for each daemon

KIND: Final = Kind(
    name="updates-stopped",
    family=COLLECTOR,
    severity=WARNING,
    rule="A daemon is silent for `silent_intervals` of its own update intervals, with no invalidation or hibernation, "
    "while others are heard. For one that sends none in the capture, the collector's replies tell",
    keyless="yes",
    log_line="Removing stale ad",
    advice="Check that the host is up and its daemons are running. Its ads stay listed until CLASSAD_LIFETIME is over.",
    thresholds=(Threshold("silent_intervals", 3.0, "a daemon misses this many of its own update intervals"),),
    explained_by=(Cause(OBSTACLES, MACHINES),),
    tolerated_holes=0.1,
)


class _Silence:
    """One machine's silent daemons, each with when it was last heard and how much its connection had missed by then."""

    def __init__(self, occurrence: Occurrence) -> None:
        self.occurrence = occurrence
        self.daemons: list[tuple[Advertiser, float, int]] = []


class _Survey:
    """What all the daemons show at one moment."""

    def __init__(self, advertisers: list[Advertiser]) -> None:
        self.heard: dict[str, float] = {}  # by the collector's address
        self.longest: dict[str, float] = {}  # interval, by kind of daemon
        self.timers: dict[tuple[str, int], list[Advertiser]] = {}  # by kind of daemon, and seconds
        self.neighbours: dict[str, list[Advertiser]] = {}  # by address, and by machine
        for each in advertisers:
            party, collector = each.party, each.collector.party.address
            self.heard[collector] = max(self.heard.get(collector, 0.0), each.heard)
            self.longest[party.daemon] = max(self.longest.get(party.daemon, 0.0), each.interval)
            if each.keeps_timer():
                self.timers.setdefault((party.daemon, round(each.timer)), []).append(each)
            self.neighbours.setdefault(party.address, []).append(each)
            if party.machine:
                self.neighbours.setdefault(party.machine, []).append(each)

    def beside(self, advertiser: Advertiser) -> list[Advertiser]:
        """The others that are, or may be, on its machine."""
        party = advertiser.party
        near = self.neighbours.get(party.address, []) + self.neighbours.get(party.machine, [])
        return [other for other in near if other is not advertiser and other.party.shares_machine(party)]


class UpdatesStopped(Rule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._judged: Bounded[Advertiser, float] = self.bus.table()  # with when it had last been heard
        self._silences: Bounded[tuple[str, str], _Silence] = self.bus.table()  # by machine and collector
        self._asleep: Bounded[str, float] = self.bus.table()  # when each machine last announced hibernation
        self._half_heard: Bounded[str, float] = self.bus.table()  # when each address last sent a broken UDP message
        self._stale_ads = StaleAds(self)
        self._next_sweep = 0.0
        self.bus.subscribe(ConnectionOpened, self._opened)
        self.bus.subscribe(BrokenUdpMessage, self._broken)
        self.bus.subscribe(Second, self._second)
        self.bus.subscribe(CaptureEnd, self._end)

    def _opened(self, event: ConnectionOpened) -> None:
        if event.connection.command == UPDATE_WITH_ACK:
            party = self.party(event.connection, CLIENT)
            self._asleep.put(party.name(), event.time)
            self._asleep.put(party.address, event.time)

    def _broken(self, message: BrokenUdpMessage) -> None:
        self._half_heard.put(message.connection.client, message.time)

    def _second(self, second: Second) -> None:
        if second.time >= self._next_sweep:
            self._sweep(second.time)

    def _end(self, end: CaptureEnd) -> None:
        self._sweep(end.time)

    def _sweep(self, now: float) -> None:
        advertisers = list(self.pool.advertisers.all.items.values())
        self._next_sweep = now + len(advertisers) * _SWEEP_COST
        intervals = max(1.0, self.thresholds["silent_intervals"])
        silent = [each for each in advertisers if SHORTEST_TIMER <= each.interval <= (now - each.heard) / intervals]
        silent = [each for each in silent if self._judged.get(each) != each.heard]
        if not silent:
            # All that is left to look for is a newcomer in a silent daemon's place.
            since = min([silence.daemons[0][1] for silence in self._silences.items.values()], default=float("inf"))
            advertisers = [each for each in advertisers if each.first_heard >= since]
        survey = _Survey(advertisers)
        for key, silence in list(self._silences.items.items()):
            if self._has_ended(silence, survey):
                self._silences.pop(key)
        for each in silent:
            patience = self._patience(each, survey)
            if now - each.heard > patience and self._is_overdue(each, survey, patience, now):
                self._judged.put(each, each.heard)
                if not self._is_excused(each, survey, patience):
                    self._stopped(each, survey, now)

    def _patience(self, advertiser: Advertiser, survey: _Survey) -> float:
        interval = advertiser.interval
        if not _shows_timer(advertiser, survey):
            interval = max(interval, USUAL_INTERVAL)
        # Short jobs in a row make a rhythm too, and then it is the idle daemons of that kind that show the timer.
        usual = min(survey.longest[advertiser.party.daemon], USUAL_INTERVAL) * (1 + _TOLERANCE)
        return max(interval * self.thresholds["silent_intervals"], usual)

    def _is_overdue(self, advertiser: Advertiser, survey: _Survey, patience: float, now: float) -> bool:
        """Only while others are heard is the silence this daemon's, and not the collector's or the capture's."""
        heard, others_heard = advertiser.heard, survey.heard[advertiser.collector.party.address]
        unwatched = max(0.0, self.sight.longest_silence(heard, now) - advertiser.interval)
        return now - heard - unwatched > patience and others_heard - heard - unwatched > patience * 0.8

    def _is_excused(self, advertiser: Advertiser, survey: _Survey, patience: float) -> bool:
        party, connection, heard = advertiser.party, advertiser.connection, advertiser.heard
        if advertiser.leaving or party.daemon not in _DAEMONS or _successor(advertiser, survey) is not None:
            return True
        if (self._asleep.get(party.name()) or 0.0) >= heard - patience:
            return True
        if connection.is_udp:
            # A sealed goodbye comes in a message that does not say whose it is.
            goodbyes = [other.heard for other in survey.beside(advertiser) if other.leaving and not other.party.daemon]
            others = [] if party.daemon else [other.heard - advertiser.interval for other in survey.beside(advertiser)]
            return max([self._half_heard.get(party.address) or 0.0, *goodbyes, *others]) > heard
        unread = connection.end(CLIENT).last_data > heard + SHORTEST_TIMER
        return (
            unread or (connection.closed_by() == SERVER and not party.daemon) or self.sight.is_blind(connection, heard)
        )

    def _stopped(self, advertiser: Advertiser, survey: _Survey, now: float) -> None:
        party, connection = advertiser.party, advertiser.connection
        key = (party.name(), advertiser.collector.party.address)
        silence = self._silences.get(key)
        if silence is None:
            silence = self._silences.put(key, _Silence(self.store.report(self._draft(advertiser, survey, now))))
        silence.daemons.append((advertiser, advertiser.heard, connection.missed()))
        silence.occurrence.cite(connection)
        silence.occurrence.evidence["daemons"] = [each.party.daemon or "unnamed" for each, _, _ in silence.daemons]
        self.store.revise(silence.occurrence)

    def _draft(self, advertiser: Advertiser, survey: _Survey, now: float) -> Occurrence:
        party, connection, silent = advertiser.party, advertiser.connection, now - advertiser.heard
        who = party.describe() if party.daemon else f"a daemon on {party.host()}"
        summary = (
            f"{sentence(who)} sent updates every {duration(advertiser.interval)}, then nothing for at least "
            f"{duration(silent)}, with no invalidation or hibernation, while the collector heard from others."
        )
        occurrence = self.draft(summary, advertiser.heard, advertiser.frame, party, advertiser.collector.party)
        is_alone = any(other.heard - advertiser.heard >= silent / 2 for other in survey.beside(advertiser))
        if connection.closed_by() == CLIENT:
            occurrence.summary += " Its host closed the connection, so the daemon ended and the host did not."
            occurrence.advice = f"Read the MasterLog on {party.name()} at that time, for how the daemon ended."
        elif not is_alone:
            occurrence.summary += " No other daemon there is heard either, so the host is down, hung or cut off."
        elif not party.daemon:
            occurrence.summary += (
                " Others at that address are still heard, so it is one daemon that hangs, or one of several machines "
                "behind a NAT. Keys would name it."
            )
        if is_alone and connection.closed_by() != CLIENT and self._may_have_missed_goodbye(advertiser):
            occurrence.severity, occurrence.certainty = NOTE, INFERRED
            occurrence.summary += " The capture lacks packets from about then, which may hold its goodbye."
        occurrence.last, occurrence.brief, occurrence.folds_on = now, "updates stopped", occurrence.parties[-1:]
        occurrence.evidence = {"interval_seconds": round(advertiser.interval, 1), "silent_seconds": round(silent)}
        return occurrence

    def _may_have_missed_goodbye(self, advertiser: Advertiser) -> bool:
        return self.sight.may_have_lost(advertiser.heard, advertiser.heard + advertiser.interval)

    def _has_ended(self, silence: _Silence, survey: _Survey) -> bool:
        """Revises a machine's occurrence once its first silent daemon is heard again, or another in its place."""
        occurrence, (advertiser, heard, missed) = silence.occurrence, silence.daemons[0]
        successor = _successor(advertiser, survey)
        if advertiser.heard == heard and successor is None:
            return False
        back = advertiser.heard if successor is None else successor.first_heard
        was_only_slow = advertiser.connection.id in occurrence.connection_ids and back - heard < LIFETIME
        if successor is None and (advertiser.connection.missed() > missed or was_only_slow):
            # The capture missed its updates, or its interval is longer than it seemed. Its ads never expired.
            self.store.withdraw(occurrence)
        else:
            occurrence.summary += f" It was heard again after {duration(back - heard)}."
            occurrence.last = back
            self.store.end(occurrence, back)
        return True


def _shows_timer(advertiser: Advertiser, survey: _Survey) -> bool:
    """Whether its longest pause is its timer's, and not just the longest between events so far."""
    party = advertiser.party
    # A busy schedd updates as often as it may, which is every bit as punctual.
    if party.daemon == "schedd" and advertiser.connection.closed_by() != CLIENT:
        return False
    if party.daemon and advertiser.keeps_timer():
        return True
    peers = survey.timers.get((party.daemon, round(advertiser.interval)), [])
    # One machine's daemons may be in step for a while. Behind a NAT, the neighbours go on at that pace without it.
    goes_on = advertiser.heard + 2 * advertiser.interval if advertiser.keeps_timer() else float("inf")
    return any(not peer.party.shares_machine(party) or peer.heard > goes_on for peer in peers)


def _successor(advertiser: Advertiser, survey: _Survey) -> Advertiser | None:
    """A daemon that took its place: the same after a restart, a move, or a new connection that names it."""
    daemon = advertiser.party.daemon
    for other in survey.beside(advertiser):
        is_new = other.first_heard >= advertiser.heard and (other.connection.is_udp or other.connection.has_start())
        if is_new and other.party.daemon not in TOOLS and (not daemon or other.party.daemon == daemon):
            return other
    return None
