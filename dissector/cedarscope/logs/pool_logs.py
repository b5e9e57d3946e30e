"""The few lines that a daemon logged about a finding, a job or a span of time."""

from collections.abc import Sequence
from pathlib import Path

from cedarscope.findings.finding import Finding
from cedarscope.findings.occurrence import Occurrence
from cedarscope.logs.folder import LOG_NAMES, LogFolder
from cedarscope.logs.quotes import LogLine, Quotes
from cedarscope.logs.relevance import Relevance
from cedarscope.logs.search import LogSearch
from cedarscope.pool.party import TOOLS, Party
from cedarscope.pool.pool import Pool
from cedarscope.zone import Zone

MAX_FINDINGS = 50
_MAX_PARTIES = 4  # of one finding
_MAX_OF_PARENT = 2  # lines
_LISTENERS = ("collector", "negotiator", "schedd", "startd")  # any may be a party whose daemon is not known
_MARGIN = 3.0  # seconds, since a stamp may lack its fraction and the hosts' clocks differ a little
_LOOK_BACK = 60.0  # seconds, at most, to the start of a connection that a finding cites
_PARENTS = {"starter": "startd", "shadow": "schedd"}  # these log how their children exit, as the master does


class Logs:
    """The folders of logs that go with a capture. Make it once the capture has been read."""

    def __init__(self, folders: Sequence[LogFolder], pool: Pool) -> None:
        self._folders = folders
        self._pool = pool
        self._zones: dict[LogFolder, Zone] = {}
        self._extents: dict[Path, list[float]] = {}

    def lines(
        self,
        host: Party | str,
        daemon: str,
        first: float,
        last: float,
        job: str | None = None,
        expected: str = "",
        peers: Sequence[Party] = (),
    ) -> Quotes:
        """What a daemon logged of trouble in a span, leaving out other jobs and, if `peers` are given, other hosts.

        `host` may be a name or an address. `expected` is a line to prefer, written as a finding's `log_line` is.
        """
        party = (host if isinstance(host, Party) else self._party(host)).as_daemon(daemon)
        folder, name = self._folder_of(party), LOG_NAMES.get(daemon, "")
        if folder is None or not name:
            return Quotes([], [f"Add --logs {_short(party)}=DIR to quote its {name}."] if name else [])
        if name not in folder.files:
            return Quotes([], [f"The logs of {party.name()} have no {name}."])
        others = [word for peer in peers if peer != party for word in (peer.machine, peer.address)]
        search = LogSearch(party, job, Relevance(job, expected, (party.machine, party.address), others), self._extents)
        for path in folder.files[name]:
            search.read(path, self._zone(folder), first - _MARGIN, last + _MARGIN)
        return search.quotes(name, self._zone(folder), first)

    def about(self, finding: Finding) -> Quotes:
        """From the logs of the daemons that took part, of their parents, and of those that the advice names."""
        lead = finding.lead
        parties = [party for party in lead.parties[:_MAX_PARTIES] if party.daemon not in TOOLS]
        named = [daemon for daemon, name in LOG_NAMES.items() if name in finding.advice]
        first, last = _span(lead)
        lines: list[LogLine] = []
        notes: list[str] = []
        for party in parties:
            peers = [other for other in lead.parties if other != party]
            involved = [party.daemon, *named] if party.daemon else [*_LISTENERS, *named]
            for daemon in dict.fromkeys([*involved, _PARENTS.get(party.daemon, ""), "master"]):
                quotes = self.lines(party, daemon, first, last, lead.job, finding.log_line, peers)
                lines += quotes.lines if daemon in involved else quotes.lines[:_MAX_OF_PARENT]
                notes += quotes.notes if daemon == party.daemon else []
        return Quotes(sorted(dict.fromkeys(lines), key=lambda line: line.time), list(dict.fromkeys(notes)))

    def about_each(self, findings: Sequence[Finding]) -> dict[int, Quotes]:
        """By the finding's id, for the first MAX_FINDINGS."""
        return {finding.id: self.about(finding) for finding in findings[:MAX_FINDINGS]}

    def unused(self) -> list[str]:
        """A line on each folder that fits no host of the capture."""
        directory = self._pool.directory
        parties = [Party(*pair) for pair in directory.machines.items.items()]
        known = {word for party in (*parties, *map(directory.at, directory.addresses.items)) for word in _words(party)}
        return [
            f"--logs {folder.path} is for {min(folder.hosts)}, which this capture never names; try ADDRESS=DIR"
            for folder in self._folders
            if folder.hosts and known.isdisjoint(folder.hosts)
        ]

    def _party(self, host: str) -> Party:
        directory = self._pool.directory
        for machine, address in directory.machines.items.items():
            if host.lower() in (machine.lower(), machine.lower().partition(".")[0]):
                return Party(machine, address)
        return directory.at(host) if directory.addresses.get(host) else Party(host, "")

    def _folder_of(self, party: Party) -> LogFolder | None:
        directory = self._pool.directory
        # An address that several machines share does not say which of them a folder is for.
        is_shared = bool(party.machine) and directory.is_shared(party.address)
        words = _words(Party(party.machine or directory.machine_at(party.address), "" if is_shared else party.address))
        named = [folder for folder in self._folders if not folder.hosts.isdisjoint(words)]
        if not named and self._is_the_only(party):
            named = [folder for folder in self._folders if not folder.hosts]
        return next((each for each in named if LOG_NAMES.get(party.daemon) in each.files), named[0] if named else None)

    def _is_the_only(self, party: Party) -> bool:
        """Whether no other host runs this daemon, so that a log of it can only be this host's."""
        traffic = self._pool.traffic
        kinds = (party.daemon, _PARENTS.get(party.daemon))
        alike = [traffic.party(use) for use in traffic.daemons.items.values() if use.kind in kinds]
        return bool(alike) and all(party.shares_machine(other) for other in alike)

    def _zone(self, folder: LogFolder) -> Zone:
        if folder not in self._zones:
            capture = self._pool.sight.capture
            self._zones[folder] = folder.zone(capture.zone, capture.first)
        return self._zones[folder]


def _span(occurrence: Occurrence) -> tuple[float, float]:
    starts = [connection.tcp.started for connection in occurrence.connections]
    first = min(
        [occurrence.first, occurrence.since, *(start for start in starts if start > occurrence.first - _LOOK_BACK)]
    )
    return first, occurrence.last


def _words(party: Party) -> set[str]:
    machine = party.machine.lower()
    return {party.address, machine, machine.partition(".")[0]} - {""}


def _short(party: Party) -> str:
    return party.machine.partition(".")[0] or party.address
