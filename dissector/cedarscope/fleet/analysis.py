"""Hands out one task for each host, and judges what comes back."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from contextlib import nullcontext

from cedarscope import __version__
from cedarscope.capture.facts import CaptureFacts
from cedarscope.capture.inputs import host_folders
from cedarscope.capture.manifest import describe, key_logs_in
from cedarscope.capture.source import STDIN
from cedarscope.errors import CedarscopeError
from cedarscope.findings.judge import Judge
from cedarscope.findings.settings import Settings
from cedarscope.fleet.executors import LocalWorkers
from cedarscope.fleet.frames import PlainFrames, name_files
from cedarscope.fleet.replay import replay
from cedarscope.fleet.tape import Host
from cedarscope.fleet.task import add_facts, decode_host
from cedarscope.fleet.views import choose
from cedarscope.pipeline.analysis import Analysis
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.pipeline.reading import Paths, listed
from cedarscope.pool.state import Pool, PoolObserver
from cedarscope.protocol.coverage import Coverage
from cedarscope.wire.keyring import KeyRing


def analyze_hosts(
    capture: Paths, keys: Paths, settings: Settings, observers: Sequence[PoolObserver], executor: Executor | int
) -> Analysis:
    """`executor` may be a number of local processes."""
    groups, key_files = [_shareable(paths) for paths in _group_by_host(capture)], _shareable(keys)
    has_keys, notes = _check_keys(key_files)
    paths = [path for group in groups for path in group]
    has_keys = has_keys or any(map(os.path.getsize, key_logs_in(paths)))
    if len(groups) == 1:
        notes.append("these files count as one host's, so one worker read them; give each host its own folder")
    with LocalWorkers(executor) if isinstance(executor, int) else nullcontext(executor) as workers:
        hosts, failures = _decode(groups, key_files, workers)

    facts, coverage = CaptureFacts(), Coverage()
    for host in hosts.values():
        add_facts(facts, host.facts)
    describe(facts, paths)
    if failures:
        others = f" ({len(failures):,} hosts in all were not read in full)" if len(failures) > 1 else ""
        facts.damage = failures[0] + others
        notes += failures[1:]
    if not hosts:
        raise CedarscopeError(facts.damage or "no capture was named")

    pool = Pool([PlainFrames(observer) for observer in observers])
    judge = Judge(pool, facts, settings)
    pool.observers.append(judge)
    decoded = list(hosts.values())
    replay(decoded, choose(decoded, coverage, facts), pool)
    findings, files = judge.findings(), _short_names(hosts)
    for finding in findings:
        name_files(finding, files)
    return Analysis(findings, facts, coverage, pool, has_keys, notes, judge.muted())


def _group_by_host(paths: Paths) -> list[list[str]]:
    """A folder is a host. Names cannot tell two hosts from a rotated set, and only splitting such a set does harm."""
    groups: dict[str, list[str]] = {}
    for named in [os.fspath(path) for path in listed(paths)]:
        for path in host_folders(named) or [named]:
            folder = path if os.path.isdir(path) else os.path.dirname(path)
            groups.setdefault(os.path.realpath(folder), []).append(path)
    return [sorted(groups[folder]) for folder in sorted(groups)]


def _shareable(paths: Paths) -> list[str]:
    """Paths that mean the same in another process."""
    names = [os.fspath(path) for path in listed(paths)]
    for name in names:
        if name == STDIN or (os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name)):
            raise CedarscopeError(f"{name}: workers cannot read a pipe; save it in a file")
    return [os.path.realpath(name) for name in names]


def _check_keys(paths: Sequence[str]) -> tuple[bool, list[str]]:
    """Each worker reads these for itself, but a fault in them is worth one message, before any work."""
    ring = KeyRing()
    notes = load_keys(ring, paths)
    return bool(ring.size or ring.claims), notes


def _short_names(hosts: dict[int, Host]) -> dict[int, list[str]]:
    """Each host's files from its folder on, since a report gets passed around."""
    root = os.path.commonpath([os.path.dirname(os.path.dirname(host.files[0])) for host in hosts.values()])
    return {index: [os.path.relpath(file, root) for file in host.files] for index, host in hosts.items()}


def _decode(groups: list[list[str]], keys: list[str], executor: Executor) -> tuple[dict[int, Host], list[str]]:
    """The hosts that could be read, by their place in `groups`; and a line on each that was not read in full."""
    futures = [executor.submit(decode_host, paths, keys, index, __version__) for index, paths in enumerate(groups)]
    hosts, failures = {}, []
    for index, future in enumerate(futures):
        result = _result(future, groups[index][0])
        if isinstance(result, Host):
            hosts[index], result = result, result.facts.damage
        if result:
            failures.append(result)
    return hosts, failures


def _result(future: Future[Host | str], path: str) -> Host | str:
    try:
        return future.result()
    except CedarscopeError as error:
        return f"{path}: {error}"
    except Exception as error:
        return f"{path}: the cluster did not finish it ({type(error).__name__}); see its logs"
