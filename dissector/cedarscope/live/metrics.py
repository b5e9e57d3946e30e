"""A live run's status for Prometheus. No label takes its value from the wire, so the series are always the same."""

import socket
import threading
from collections.abc import Iterator, Mapping
from socketserver import TCPServer, ThreadingMixIn
from typing import Final
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from cedarscope.errors import CedarscopeError
from cedarscope.findings.catalogue import CATALOGUE
from cedarscope.findings.occurrence import SEVERITIES
from cedarscope.live.status import OTHER, Status
from cedarscope.records.update import SLOT, STARTD_DAEMON

_AD_TYPES: Final = {
    SLOT: "slot",
    STARTD_DAEMON: "startd",
    "SCHEDD": "schedd",
    "SUBMITTOR": "submitter",
    "MASTER": "master",
    "NEGOTIATOR": "negotiator",
    "COLLECTOR": "collector",
}


def _counter(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(CounterMetricFamily(f"cedarscope_{name}", meaning, labels=[label]), values)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(GaugeMetricFamily(f"cedarscope_{name}", meaning, labels=[label]), values)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Mapping[str, float]) -> Metric:
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _findings(metric: str, meaning: str, raised: Mapping[tuple[str, str], int]) -> Metric:
    family = CounterMetricFamily(f"cedarscope_{metric}", meaning, labels=["name", "severity"])
    for name in CATALOGUE:
        for severity in SEVERITIES:
            family.add_metric([name, severity], raised.get((name, severity), 0))
    return family


def families(status: Status) -> Iterator[Metric]:
    yield CounterMetricFamily("cedarscope_packets", "Packets decoded.", status.packets)
    yield CounterMetricFamily("cedarscope_dropped_packets", "Packets lost by the capture itself.", status.dropped)
    yield CounterMetricFamily("cedarscope_keys", "Session keys read.", status.keys)
    yield _counter("payload_bytes", "CEDAR bytes, by how far they could be read.", "reading", status.coverage)
    yield _counter("commands", "Commands seen.", "kind", status.commands)

    ads = dict.fromkeys([*_AD_TYPES.values(), OTHER], 0)
    for table, count in status.ads.items():
        ads[_AD_TYPES.get(table, OTHER)] += count
    yield _gauge("ads", "Ads that the collector holds, as far as the wire shows.", "type", ads)
    yield GaugeMetricFamily("cedarscope_quiet_daemons", "Daemons whose updates have stopped.", len(status.quiet))

    yield _findings("findings", "Findings raised, other than those that a user must mend.", status.raised)
    yield _findings("user_findings", "Findings raised that a user must mend.", status.raised_for_users)
    last = dict.fromkeys(CATALOGUE, 0.0)
    for finding in status.findings:
        last[finding.name] = max(last[finding.name], finding.last)
    yield _gauge("finding_last_seen_timestamp_seconds", "When each fault last showed, or 0.", "name", last)


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Server(ThreadingMixIn, WSGIServer):
    """The library's own server looks its address up in DNS, and would answer before root is given up."""

    daemon_threads = True

    def __init__(self, address: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self.server_name, self.server_port = address, port
        super().__init__((address, port), _Handler)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)
        self.setup_environ()

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that hangs up or falls silent is no fault of ours."""


class Metrics(Collector):
    """Takes its port at once, and answers from the first `show` on."""

    def __init__(self, address: str, port: int) -> None:
        try:
            self._server = _Server(address, port)
        except OSError as error:
            raise CedarscopeError(f"cannot serve metrics on {address} port {port}: {error.strerror}") from None
        self.url = f"http://{f'[{address}]' if ':' in address else address}:{self._server.server_address[1]}/metrics"
        self._families: list[Metric] = []
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        self._server.set_app(make_wsgi_app(registry))
        self._thread = threading.Thread(target=self._server.serve_forever, daemon=True)

    def show(self, status: Status) -> None:
        self._families = list(families(status))  # so the server's threads never touch what the decoder is changing
        if self._thread.ident is None:
            self._thread.start()

    def collect(self) -> list[Metric]:
        return self._families

    def close(self) -> None:
        if self._thread.ident is not None:
            self._server.shutdown()
        self._server.server_close()
