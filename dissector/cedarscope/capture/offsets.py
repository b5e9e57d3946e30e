"""Estimates how far each host's clock is off, from the packets that two hosts both captured."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import Final

from cedarscope.capture.hosts import group_by_host, series_of
from cedarscope.capture.inputs import Input, find_inputs
from cedarscope.capture.sample import Route, Sample

TOLERANCE: Final = 0.25  # seconds; a smaller offset could be the network's delay, and does no harm
MAX_DELAY: Final = 5.0  # seconds; a match that is further than this from the others is a coincidence
MIN_SHARED: Final = 3  # packets
SAME_MOMENT: Final = 0.1  # seconds; a bridge shows a packet twice within this, and TCP resends none so soon

# In the units of `Sample.cost`. Each round reads further into each host, until all hosts are linked.
FIRST_BUDGET: Final = 1000
GROWTH: Final = 8
MAX_BUDGET: Final = 512_000
TOTAL_BUDGET: Final = 2_000_000
MAX_LANDMARKS: Final = 250_000

Links = list[dict[int, float]]  # for each host, how many seconds the clock of each linked host is ahead of its own


def estimate_offsets(paths: Sequence[str | os.PathLike[str]]) -> dict[str, float]:
    """The seconds to add to the times of each host folder or file that needs it. Pass them to `Capture`."""
    return offsets_of(find_inputs([os.fspath(path) for path in paths])[0])


def offsets_of(inputs: Sequence[Input]) -> dict[str, float]:
    hosts = group_by_host(inputs)
    if len(hosts) < 2:
        return {}
    links = _find_links(hosts)
    sizes: dict[str, int] = {}  # by series, so that every file of a rotated set counts as equally busy
    for item in inputs:
        series = series_of(item)
        sizes[series] = sizes.get(series, 0) + item.size
    busiest_first = sorted(range(len(hosts)), key=lambda host: -sizes[series_of(hosts[host][0])])
    rank = {host: place for place, host in enumerate(busiest_first)}
    offsets = {}
    for clocks in _linked_groups(links, busiest_first):
        reference = _majority_clock([clocks[host] for host in sorted(clocks, key=lambda host: rank[host])])
        for host, clock in clocks.items():
            if abs(reference - clock) > TOLERANCE:
                for item in hosts[host]:
                    offsets[item.host_folder or item.path] = round(reference - clock, 6)
    return dict(sorted(offsets.items()))


def apply_offsets(inputs: Sequence[Input], offsets: Mapping[str, float]) -> dict[str, float]:
    """Gives each input the offset of its file or folder, however the path is spelled. Returns those that were used."""
    names = {os.path.realpath(name): name for name in offsets}
    used = {}
    for item in inputs if names else ():
        name = names.get(os.path.realpath(item.path)) or names.get(os.path.realpath(os.path.dirname(item.path)))
        if name is not None:
            item.offset = used[name] = float(offsets[name])
            item.first += item.offset
    return used


def _find_links(hosts: list[list[Input]]) -> Links:
    latest_start = max([files[0].first for files in hosts])
    may_be_rotated = len({series_of(files[0]) for files in hosts}) == 1
    budget = FIRST_BUDGET
    samples = [_sample(files, budget, latest_start) for files in hosts]
    while True:
        links = _links(samples)
        unfinished = [host for host, sample in enumerate(samples) if not sample.is_whole]
        if not unfinished or len(_linked_groups(links, range(len(hosts)))) == 1:
            return links
        if may_be_rotated and budget > FIRST_BUDGET and not any(links):
            return links
        left = TOTAL_BUDGET - sum([sample.cost for sample in samples if sample.is_whole])
        larger = min(budget * GROWTH, MAX_BUDGET, left // len(unfinished))
        if larger < 2 * budget:
            return links
        budget = larger
        for host in unfinished:
            samples[host] = _sample(hosts[host], budget, latest_start)


def _sample(files: list[Input], budget: int, latest_start: float) -> Sample:
    """A long rotated set is also read from where the last host seems to have joined."""
    joined = max(0, bisect_right([file.first for file in files], latest_start) - 1)
    sample = Sample()
    if joined:
        sample.read(files[:joined], budget // 2)
    sample.read(files[joined:], budget - sample.cost)
    return sample


def _links(samples: list[Sample]) -> Links:
    landmarks: dict[int, tuple[int, Route]] = {}  # by fingerprint: the host that chose it, and its route there
    for host, sample in enumerate(samples):
        if len(landmarks) < MAX_LANDMARKS:
            for fingerprint, route in sample.landmarks.items():
                landmarks.setdefault(fingerprint, (host, route))
    differences: dict[tuple[int, int], dict[tuple[int, Route], list[float]]] = {}
    for fingerprint, times in _sightings(samples, landmarks).items():
        chooser = landmarks[fingerprint][0]
        for host in times:
            if host != chooser:
                one, other = min(host, chooser), max(host, chooser)
                by_route = differences.setdefault((one, other), {})
                by_route.setdefault(landmarks[fingerprint], []).append(times[other] - times[one])
    links: Links = [{} for _ in samples]
    for (one, other), by_route in differences.items():
        ahead = _clock_difference(list(by_route.values()))
        if ahead is not None:
            links[one][other], links[other][one] = ahead, -ahead
    return links


def _sightings(samples: list[Sample], landmarks: dict[int, tuple[int, Route]]) -> dict[int, dict[int, float]]:
    """When each host saw each landmark. One that was sent twice is left out, since either could be the match."""
    sightings: dict[int, dict[int, float]] = {}
    repeated = set()
    for host, sample in enumerate(samples):
        for index in range(len(sample.times)):
            fingerprint: int = sample.fingerprints[index]
            if fingerprint in landmarks:
                time = sample.times[index]
                if abs(time - sightings.setdefault(fingerprint, {}).setdefault(host, time)) > SAME_MOMENT:
                    repeated.add(fingerprint)
    return {fingerprint: times for fingerprint, times in sightings.items() if fingerprint not in repeated}


def _clock_difference(by_route: list[list[float]]) -> float | None:
    """From the differences between two hosts' times for the same packets. None if too few of them agree.

    The network's delay adds to the difference in one direction and takes from it in the other, so the truth lies
    between the two, and is taken to be in the middle, as NTP does. The quartiles stand for the two directions.
    """
    every = sorted([difference for differences in by_route for difference in differences])
    middle = every[len(every) // 2]
    agreeing = [[each for each in differences if abs(each - middle) <= MAX_DELAY] for differences in by_route]
    kept = [each for each in every if abs(each - middle) <= MAX_DELAY]
    if len(kept) < MIN_SHARED or 2 * len(kept) <= len(every):
        return None
    typical = [sorted(differences)[len(differences) // 2] for differences in agreeing if differences]
    if min(typical) <= 0.0 <= max(typical):
        return 0.0
    quarter = len(kept) // 4
    return (kept[quarter] + kept[-1 - quarter]) / 2


def _linked_groups(links: Links, roots: Sequence[int]) -> list[dict[int, float]]:
    """For each group of linked hosts, how far each one's clock is ahead of that of the first of `roots` in it."""
    groups = []
    placed: set[int] = set()
    for root in roots:
        if root in placed:
            continue
        clocks, queue = {root: 0.0}, [root]
        for host in queue:  # breadth first, since each link adds its error
            for other, ahead in links[host].items():
                if other not in clocks:
                    clocks[other] = clocks[host] + ahead
                    queue.append(other)
        placed.update(clocks)
        groups.append(clocks)
    return groups


def _majority_clock(clocks: list[float]) -> float:
    """The first of those with which the most others agree."""
    ordered = sorted(clocks)
    votes = [bisect_right(ordered, clock + TOLERANCE) - bisect_left(ordered, clock - TOLERANCE) for clock in clocks]
    return clocks[votes.index(max(votes))]
