"""A daemon that advertises an address at which it cannot be reached."""

from ipaddress import ip_address
from typing import Final

from cedarscope.capture.bounded import Bounded
from cedarscope.findings.dial_rule import DialRule, what_happened
from cedarscope.findings.kind import CONNECTION, NETWORK_OR_DAEMON, Cause, Kind
from cedarscope.findings.occurrence import ERROR, Occurrence
from cedarscope.findings.rule import RuleSetting
from cedarscope.findings.transfer_words import AFTER_A_TRANSFER
from cedarscope.findings.words import quote, sentence
from cedarscope.pool.connections import IrregularClose
from cedarscope.pool.party import Party
from cedarscope.pool.sinful import Sinful
from cedarscope.protocol.commands import CLIENT, SERVER, DialogueKind
from cedarscope.records.connection import ConnectionRecord
from cedarscope.records.events import ConnectionOpened
from cedarscope.records.update import Update

_DIALLED: Final = ("startd", "schedd")  # the daemons that other hosts must call for any job to run
_LOOPBACK: Final = "loopback"
_LINK_LOCAL: Final = "link-local"
_NO_ADDRESS: Final = "no-address"
_FLAWS: Final = {
    _LOOPBACK: "a loopback address, so whoever dials it reaches their own host",
    _LINK_LOCAL: "a link-local address, which no router forwards",
    _NO_ADDRESS: "which names no address and port that can be dialled",
}

KIND: Final = Kind(
    name="unreachable-address",
    family=NETWORK_OR_DAEMON,
    severity=ERROR,
    rule="With no CCB, a daemon advertises to another host a loopback, link-local or empty address; or one that it "
    "does not speak from, and dialling it fails. Also a collector's name that resolves to loopback on another host",
    keyless="yes",
    log_line="attempt to connect to ... failed",
    advice="Set NETWORK_INTERFACE to an address that others reach; behind NAT, CCB_ADDRESS or TCP_FORWARDING_HOST.",
    explained_by=(Cause("ccb-failed", CONNECTION), AFTER_A_TRANSFER),
    tolerated_holes=0.5,
)


class UnreachableAddress(DialRule):
    def __init__(self, setting: RuleSetting) -> None:
        super().__init__(setting)
        self._quiet_until: Bounded[Party, float] = self.bus.table()
        self.bus.subscribe(ConnectionOpened, self._updates_begin)
        self.bus.subscribe(Update, self._update)
        self.bus.subscribe(IrregularClose, self._dialled_itself)

    def _updates_begin(self, event: ConnectionOpened) -> None:
        connection = event.connection
        if connection.client_sinful and connection.dialogue() == DialogueKind.UPDATES:
            self._check(connection, connection.client_sinful, event.time, event.frame)

    def _update(self, update: Update) -> None:
        # The time is read only from an update that does not simply continue its connection's series.
        if update.written and update.origin.sinful and not update.origin.forwarded:
            self._check(update.connection, update.origin.sinful, update.time, update.frame)

    def _check(self, connection: ConnectionRecord, text: str, time: float, frame: int) -> None:
        flaw = _flaw(self.pool.directory.sinful(text))
        if not flaw or connection.client == connection.server or _scope(connection.client) == flaw:
            return
        owner = self.party(connection, CLIENT)
        if owner.daemon not in _DIALLED or time < (self._quiet_until.get(owner) or 0.0):
            return
        self._quiet_until.put(owner, time + self.thresholds["fold_seconds"] / 2)
        address = quote(text.partition("?")[0].strip("<>"))
        summary = (
            f"{sentence(owner.describe())} tells {self.who(connection, SERVER)} that it is at "
            f"{address or 'an empty address'}, {_FLAWS[flaw]}."
        )
        occurrence = self.draft_on(connection, CLIENT, summary, time, frame)
        self._report_flaw(occurrence, flaw, address)

    def _dialled_itself(self, irregular: IrregularClose) -> None:
        """A client that was given another machine's loopback address finds no such daemon on its own."""
        connection, directory = irregular.closed.connection, self.pool.directory
        if connection.end(SERVER).sent or connection.closed_by() != SERVER or _scope(connection.server) != _LOOPBACK:
            return
        wanted = directory.sinful(connection.server_sinful)
        own = directory.sinful(connection.client_sinful or connection.client_name.partition(" ")[2])
        if not wanted.alias or not own.alias or wanted.alias == own.alias or _flaw(wanted) != _LOOPBACK:
            return
        caller = Party(own.alias, own.host, directory.daemon(connection, CLIENT))
        if directory.daemon(connection, SERVER) == "collector":  # the one daemon that is found by its host's name
            self._name_is_loopback(connection, caller, wanted)
        else:
            self._ad_is_loopback(connection, caller, wanted)

    def _name_is_loopback(self, connection: ConnectionRecord, caller: Party, wanted: Sinful) -> None:
        summary = (
            f"{sentence(caller.describe())} takes the collector's name, {wanted.alias}, for the loopback address "
            f"{wanted.host}, so it dialled its own host and found no collector."
        )
        time, frame = connection.closing()
        occurrence = self.draft(summary, time, frame, caller)
        occurrence.cite(connection)
        occurrence.variant, occurrence.folds_on = "name", []
        occurrence.log_line = "Failed to start non-blocking update"
        occurrence.evidence = {"dialled": connection.endpoint(SERVER), "cause": _LOOPBACK}
        occurrence.advice = f"On {caller.name()}, mend the line for {wanted.alias} in /etc/hosts, or COLLECTOR_HOST."
        self.store.report(occurrence)

    def _ad_is_loopback(self, connection: ConnectionRecord, caller: Party, wanted: Sinful) -> None:
        owner = Party(wanted.alias, self.pool.directory.machines.get(wanted.alias) or wanted.host, wanted.daemon)
        address, (time, frame) = connection.endpoint(SERVER), connection.closing()
        summary = (
            f"The {wanted.daemon or 'daemon'} on {wanted.alias} advertises the loopback address {address}, so "
            f"{caller.describe()} dialled its own host and did not find it."
        )
        occurrence = self.draft(summary, time, frame, owner, caller)
        occurrence.cite(connection)
        occurrence.log_line = "SharedPortServer: failed to connect"
        self._report_flaw(occurrence, _LOOPBACK, address)

    def _report_flaw(self, occurrence: Occurrence, flaw: str, address: str) -> None:
        owner = occurrence.parties[0]
        occurrence.variant, occurrence.folds_on = flaw, []
        occurrence.evidence = {"advertised": address, "cause": flaw}
        occurrence.advice = (
            f"On {owner.name()}, set NETWORK_INTERFACE to an address that others reach, and restart HTCondor. If it is "
            "unset, check that the network is up before HTCondor starts, and what /etc/hosts gives for the host's name."
        )
        self.store.report(occurrence)

    def judge(self, dial: ConnectionRecord, failure: str, now: float) -> Occurrence | None:
        directory = self.pool.directory
        owner = directory.advertiser_of(dial.server)
        if (
            owner is None
            or _scope(dial.server) == _LOOPBACK
            or not directory.is_condor_port(dial.server, dial.server_port)
        ):
            return None
        caller = self.party(dial, CLIENT)
        summary = (
            f"{owner.host()} advertises the address {dial.server}, which it does not speak from, and no CCB broker. "
            f"{caller.host()} dialled that address, but {what_happened(dial, failure)}."
        )
        dialled = Party(owner.machine, dial.server)
        occurrence = self.draft(summary, dial.tcp.started, dial.tcp.first_frame, owner.as_daemon(""), caller, dialled)
        occurrence.cite(dial)
        occurrence.variant, occurrence.brief = failure, "a new attempt found nobody there"
        occurrence.evidence = {
            "advertised": dial.server,
            "speaks_from": owner.address,
            "cause": failure,
            "port": dial.server_port,
            "icmp_from": dial.tcp.icmp_from or None,
        }
        return occurrence


def _flaw(sinful: Sinful) -> str:
    """Why no other host can dial any of its addresses, or nothing."""
    if sinful.has_ccb:
        return ""
    if not sinful.host or not sinful.port:
        return _NO_ADDRESS
    return _scope(sinful.host) if all(_scope(address) for address in sinful.addresses) else ""


def _scope(address: str) -> str:
    """A key of `_FLAWS`, or nothing for an ordinary address or a name."""
    if not address.startswith(("127.", "169.254.", "0.", "::", "fe80:")):  # parsing every address would be slow
        return ""
    try:
        parsed = ip_address(address)
    except ValueError:
        return ""
    if parsed.is_loopback:
        return _LOOPBACK
    return _LINK_LOCAL if parsed.is_link_local else _NO_ADDRESS if parsed.is_unspecified else ""
