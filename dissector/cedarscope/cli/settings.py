"""The options that tune and mute findings."""

import argparse

from cedarscope.errors import CedarscopeError
from cedarscope.findings.catalogue import THRESHOLDS
from cedarscope.findings.settings import Settings

MAX_CONFIG = 1 << 20  # characters


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tuning the findings")
    defaults = ", ".join(f"{name}={threshold.default:g}" for name, threshold in THRESHOLDS.items())
    group.add_argument(
        "--set",
        action="append",
        default=[],
        type=_assignment,
        metavar="NAME=VALUE",
        help=f"set a threshold (repeatable). The defaults are {defaults}",
    )
    group.add_argument(
        "--mute",
        action="append",
        default=[],
        metavar="WHAT",
        help="leave out findings by NAME, host=HOST, user=USER or hold_code=N; with commas, what fits all (repeatable)",
    )
    group.add_argument("--config", metavar="FILE", help='a TOML file with mute = ["NAME"] and a [thresholds] table')


def settings_of(args: argparse.Namespace) -> Settings:
    """Options win over the file."""
    thresholds, muted = _read_config(args.config) if args.config else ({}, [])
    return Settings(thresholds | dict(args.set), muted + args.mute)


def _assignment(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=NUMBER, such as stall_seconds=60") from None


def _read_config(path: str) -> tuple[dict[str, object], list[str]]:
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_CONFIG + 1)
        if len(text) > MAX_CONFIG:
            raise CedarscopeError("over 1 MiB, which is too large for settings")
        return _checked(tomllib.loads(text))
    except OSError as error:
        raise CedarscopeError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise CedarscopeError(f"{path}: not TOML in UTF-8: {error}") from None
    except CedarscopeError as error:
        raise CedarscopeError(f"{path}: {error}") from None


def _checked(config: dict[str, object]) -> tuple[dict[str, object], list[str]]:
    thresholds, muted = config.pop("thresholds", {}), config.pop("mute", [])
    if config:
        raise CedarscopeError(f"unknown key {next(iter(config))!r}; the file may hold mute and [thresholds]")
    if not isinstance(muted, list) or not all(isinstance(name, str) for name in muted):
        raise CedarscopeError('mute must be a list, such as ["stray-traffic", "host=ep1"]')
    if not isinstance(thresholds, dict):
        raise CedarscopeError("thresholds must be a table")
    if "mute" in thresholds:
        raise CedarscopeError("mute must come before [thresholds]")
    Settings(thresholds, muted)  # so that an error names the file
    return thresholds, muted
