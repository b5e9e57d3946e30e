"""Judges frames in memory, and spoils captures in the ways that real ones are spoiled."""

import random

from cedarscope.capture.facts import CaptureFacts
from cedarscope.findings.finding import NOTE
from cedarscope.findings.judge import Judge
from cedarscope.findings.settings import Settings
from cedarscope.pipeline.engine import Engine
from cedarscope.pipeline.keyfiles import load_keys
from cedarscope.pool.state import Pool
from cedarscope.wire.keyring import KeyRing
from support import packets


def judge(frames, keys=None, settings=None, on_finding=None):
    """The findings for these frames. `on_finding` gets each finding and the packet time at which it was raised."""
    ring, pool, facts = KeyRing(), Pool(), CaptureFacts()
    load_keys(ring, [keys] if keys else [])
    announce = on_finding and (lambda finding: on_finding(finding, pool.time))
    verdicts = Judge(pool, facts, settings or Settings(), announce)
    pool.observers.append(verdicts)
    engine = Engine(pool, ring)
    for frame in frames:
        facts.packets, facts.first, facts.last = facts.packets + 1, facts.first or frame.time, frame.time
        if frame.cut:
            facts.truncated, facts.snap_length = facts.truncated + 1, len(frame.data)
        engine.sink.push(frame.data, frame.time, frame.link, frame.length)
    engine.end()
    return verdicts.findings()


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
