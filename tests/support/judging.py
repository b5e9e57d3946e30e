"""Judges frames in memory, and spoils captures in the ways that real ones are spoiled."""

import random

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings.occurrence import NOTE
from cedarscope.findings.settings import Settings
from cedarscope.live.news import News
from cedarscope.pipeline.pipeline import Pipeline
from cedarscope.pipeline.reading import read_keys
from support import packets


def pour(frames, engine, facts, after_each=lambda: None):
    for number, frame in enumerate(frames, 1):
        facts.packets, facts.first, facts.last = number, facts.first or frame.time, frame.time
        if frame.cut:
            facts.truncated, facts.snap_length = facts.truncated + 1, len(frame.data)
        size = len(frame.data)
        engine.sink.packet(frame.link, frame.data, 0, size, max(frame.length, size), frame.time, number)
        after_each()
    engine.end()
    after_each()


def judge(frames, keys=None, settings=None):
    pipeline = Pipeline(CaptureFacts(), settings=settings or Settings())
    pour(frames, pipeline.engine(read_keys([keys] if keys else [], [])[0]), pipeline.capture)
    return pipeline.store.findings()


def announcements(frames, keys=None):
    """What `live` would announce, each with the packet time at which it would."""
    pipeline, told = Pipeline(CaptureFacts(), settings=Settings()), []
    news, engine = News(pipeline.pool.bus), pipeline.engine(read_keys([keys] if keys else [], [])[0])

    def listen():
        told.extend((each, engine.sink.now()) for each in news.take(engine.sink.now()))

    pour(frames, engine, pipeline.capture, listen)
    return told


def alarms(findings):
    return [finding for finding in findings if finding.severity != NOTE]


def names(findings):
    return sorted(finding.name for finding in findings)


def lossy(frames, seed, share=0.01):
    chance = random.Random(seed)
    return [frame for frame in frames if chance.random() >= share]


def spoiled(frames, seed):
    """Copies of a capture, by the name of what was done to each. The seed picks among the many of each kind."""
    chance = random.Random(seed)
    headed = [(frame, frame.headers) for frame in frames]
    host = chance.choice(sorted({headers.src for _, headers in headed if headers.protocol == packets.TCP} or {""}))
    size = chance.choice([68, 74, 80, 96, 128, 200, 256, 512, 1024, 1500, chance.randint(68, 1500)])
    cut = chance.randrange(len(frames))
    return {
        "lossy": lossy(frames, seed),
        f"snapped to {size}": packets.snap(frames, size),
        f"captured on {host}": [frame for frame, headers in headed if host in (headers.src, headers.dst)],
        f"only from {host}": [frame for frame, headers in headed if headers.src == host],
        f"only to {host}": [frame for frame, headers in headed if headers.dst == host],
        f"begun at {cut}": frames[cut:],
        f"ended at {cut}": frames[:cut],
    }


def with_holes(frames, seed):
    """Copies of a capture that was not always watching, or whose clock went wrong, by what was done to each."""
    chance = random.Random(seed)
    start, end = frames[0].time, frames[-1].time
    size, seconds = chance.choice([5, 20, 100]), chance.choice([3, 15, 40, 90, 400, 4000])
    bursts = [chance.randrange(len(frames)) for _ in range(chance.choice([1, 1, 2, 1 + len(frames) // (8 * size)]))]
    dropped = {number for first in bursts for number in range(first, first + size)}
    gone = chance.uniform(start, end)
    back = gone + chance.uniform(0.02, 0.6) * (end - start)
    at = chance.randrange(1, len(frames) - 1)
    return {
        f"bursts of {size} at {bursts}": [frame for number, frame in enumerate(frames) if number not in dropped],
        f"without {gone - start:.3f} to {back - start:.3f}": [f for f in frames if not gone <= f.time < back],
        f"{at} stamped {seconds} late": [*frames[:at], *packets.shift([frames[at]], seconds), *frames[at + 1 :]],
        f"{at} stamped {seconds} early": [*frames[:at], *packets.shift([frames[at]], -seconds), *frames[at + 1 :]],
        f"set forward by {seconds} at {at}": frames[:at] + packets.shift(frames[at:], seconds),
        f"set back by {seconds} at {at}": frames[:at] + packets.shift(frames[at:], -seconds),
    }
