"""Keeps a command from writing over what it reads."""

import argparse
from pathlib import Path

from cedarscope.capture.source import STDIN


def input_paths(args: argparse.Namespace) -> list[Path]:
    """What a command that judges a capture reads, and so must never write over."""
    names = [*args.capture, *args.keys, *([args.config] if args.config else [])]
    return [Path("/dev/stdin" if name == STDIN else name) for name in names]


def is_among(output: Path, paths: list[Path]) -> bool:
    """Under whatever name."""
    return output.exists() and any(path.exists() and path.samefile(output) for path in paths)
