"""Hands out one task for each host, and judges what comes back."""

import os
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from contextlib import nullcontext

from cedarscope.capture.facts import CaptureFacts
from cedarscope.capture.inputs import host_folders
from cedarscope.capture.manifest import describe
from cedarscope.capture.offsets import estimate_offsets
from cedarscope.capture.source import STDIN
from cedarscope.errors import CedarscopeError
from cedarscope.findings.finding import Finding
from cedarscope.findings.settings import Settings
from cedarscope.pipeline.fleet.executors import LocalWorkers
from cedarscope.pipeline.fleet.replay import replay
from cedarscope.pipeline.fleet.task import Host, Task, add_facts, decode_host
from cedarscope.pipeline.fleet.views import choose
from cedarscope.pipeline.pipeline import Analysis, Pipeline
from cedarscope.pipeline.reading import Paths, as_list, has_keys, read_keys
from cedarscope.pool.pool import PoolObserver
from cedarscope.protocol.coverage import Coverage
from cedarscope.records.frames import file_of, frame_in_file


def analyze_hosts(
    capture: Paths, keys: Paths, settings: Settings, observers: Sequence[PoolObserver], executor: Executor | int
) -> Analysis:
    """`executor` may be a number of local processes."""
    groups, key_files = [_shareable(paths) for paths in _group_by_host(capture)], _shareable(keys)
    paths = [path for group in groups for path in group]
    # Each worker reads the keys for itself, but a fault in them is worth one message, before any work.
    ring, notes = read_keys(key_files, paths)
    if len(groups) == 1:
        notes.append("these files count as one host's, so one worker read them; give each host its own folder")
    facts, coverage = CaptureFacts(), Coverage()
    describe(facts, paths)
    pipeline = Pipeline(facts, observers, settings)
    offsets, needs = _clock_offsets(paths), pipeline.pool.needs()
    tasks = [Task(number, group, key_files, offsets, needs) for number, group in enumerate(groups)]
    with LocalWorkers(executor) if isinstance(executor, int) else nullcontext(executor) as workers:
        hosts, failures = _decode(tasks, workers)
    decoded = list(hosts.values())
    for host in decoded:
        add_facts(facts, host.facts)
    if failures:
        others = f" ({len(failures):,} hosts in all were not read in full)" if len(failures) > 1 else ""
        facts.damage = failures[0] + others
        notes += failures[1:]
    if not hosts:
        raise CedarscopeError(facts.damage or "no capture was named")
    choice = choose([host.views for host in decoded], [host.connections for host in decoded], coverage, facts)
    replay(decoded, choice, pipeline.pool.take)
    analysis, files = pipeline.analysis(coverage, has_keys(ring), notes), _short_names(hosts)
    return analysis._replace(findings=[_with_files(finding, files) for finding in analysis.findings])


def _clock_offsets(paths: list[str]) -> dict[str, float]:
    try:
        return estimate_offsets(paths)
    except CedarscopeError:  # its worker will say which host cannot be read, and the others are still analyzed
        return {}


def _with_files(finding: Finding, files: dict[int, list[str]]) -> Finding:
    """Adds to each occurrence's evidence which file each of its frames is in."""
    for occurrence in finding.occurrences:
        by_file: dict[str, list[int]] = {}
        for frame in occurrence.frames:
            host, file = file_of(frame)
            by_file.setdefault(files[host][file], []).append(frame_in_file(frame))
        if by_file:
            occurrence.evidence["frames_in"] = [{"file": file, "frames": frames} for file, frames in by_file.items()]
    return Finding(finding.occurrences, finding.uncounted)


def _group_by_host(paths: Paths) -> list[list[str]]:
    """A folder is a host. Names cannot tell two hosts from a rotated set, and only splitting such a set does harm."""
    groups: dict[str, list[str]] = {}
    for named in [os.fspath(path) for path in as_list(paths)]:
        for path in host_folders(named) or [named]:
            folder = path if os.path.isdir(path) else os.path.dirname(path)
            groups.setdefault(os.path.realpath(folder), []).append(path)
    return [sorted(groups[folder]) for folder in sorted(groups)]


def _shareable(paths: Paths) -> list[str]:
    """Paths that mean the same in another process."""
    names = [os.fspath(path) for path in as_list(paths)]
    for name in names:
        if name == STDIN or (os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name)):
            raise CedarscopeError(f"{name}: workers cannot read a pipe; save it in a file")
    return [os.path.realpath(name) for name in names]


def _short_names(hosts: dict[int, Host]) -> dict[int, list[str]]:
    """Each host's files from its folder on, since a report gets passed around."""
    root = os.path.commonpath([os.path.dirname(os.path.dirname(host.files[0])) for host in hosts.values()])
    return {index: [os.path.relpath(file, root) for file in host.files] for index, host in hosts.items()}


def _decode(tasks: list[Task], executor: Executor) -> tuple[dict[int, Host], list[str]]:
    """The hosts that could be read, by their task's number; and a line on each that was not read in full."""
    futures = [executor.submit(decode_host, task) for task in tasks]
    hosts, failures = {}, []
    for index, future in enumerate(futures):
        result = _result(future, tasks[index].paths[0])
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
