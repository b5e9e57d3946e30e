"""Runs one target under atheris: python -m fuzz TARGET CORPUS [libFuzzer's options, or a crash file to replay]."""

import os
import sys
from pathlib import Path
from random import Random

import atheris

os.environ["CEDARSCOPE_DEBUG"] = "1"
with atheris.instrument_imports(include=["cedarscope"]):
    from fuzz.targets import MAX_INPUT, TARGETS
    from support.recordings import recordings

    # These are otherwise imported on first use, too late to be instrumented.
    for command in ("analyze", "messages", "ads", "transfers", "jobs", "export", "html_file"):
        __import__(f"cedarscope.cli.{command}")
    __import__("cedarscope.layers")

LIMITS = ["-timeout=20", "-rss_limit_mb=1024", f"-max_len={MAX_INPUT}"]


def main():
    if len(sys.argv) < 3 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
    target, corpus = TARGETS[sys.argv[1]], Path(sys.argv[2])
    if not corpus.exists():
        corpus.mkdir(parents=True)
        for number, seed in enumerate(target.seeds(recordings())):
            (corpus / f"seed-{number}").write_bytes(seed)
    seeds = [path.read_bytes() for path in sorted(corpus.glob("seed-*"))] or [b""]

    def mutate(data, max_size, seed):
        random = Random(seed)
        if random.random() < 0.3:
            return atheris.Mutate(data, max_size)
        return target.mutate(data, random, random.choice(seeds))[:max_size]

    options = [sys.argv[0], *LIMITS, f"-artifact_prefix={corpus}-", *sys.argv[2:]]
    atheris.Setup(options, target.run, custom_mutator=mutate)
    atheris.Fuzz()


main()
