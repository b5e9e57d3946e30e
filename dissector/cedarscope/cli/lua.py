"""Print the Wireshark dissector, one Lua file with no dependencies, or install it and the capture interface for the
current user."""

import argparse
import os
import shlex
import stat
import sys
from pathlib import Path

from cedarscope.cli import complain
from cedarscope.cli.extcap import INTERFACE, OWN_COMMAND
from cedarscope.output.whole_file import PUBLIC, write_whole
from cedarscope.wireshark.script import script

FILE_NAME = "cedar.lua"
_EXECUTABLE = 0o755


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "To try it without installing: cedarscope lua > cedar.lua; wireshark -X lua_script:cedar.lua"
    parser.add_argument("--install", action="store_true", help="put both in Wireshark's personal folders")


def run(args: argparse.Namespace) -> int:
    text = script()
    if not args.install:
        sys.stdout.write(text)
        return 0
    folder = plugin_folder(sys.platform)
    folder.mkdir(parents=True, exist_ok=True)
    with write_whole(folder / FILE_NAME, PUBLIC) as file:
        file.write(text.encode())
    for path in launcher_paths(sys.platform):
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_whole(path, _EXECUTABLE) as file:
            file.write(os.fsencode(launcher(sys.platform)))
        path.chmod(path.stat().st_mode | stat.S_IXUSR)  # a file that is replaced gets no wider access
    complain(f"installed {folder / FILE_NAME} and the capture interface {INTERFACE}; restart Wireshark")
    if user := os.environ.get("SUDO_USER"):
        complain(f"this ran under sudo: to install it for {user}'s Wireshark, run it again without")
    return 0


def launcher(platform: str) -> str:
    """It names this very Python, since Wireshark may not have the PATH that finds `cedarscope`."""
    if platform == "win32":
        return f'@"{OWN_COMMAND[0]}" {" ".join(OWN_COMMAND[1:])} extcap %*\r\n'
    return f'#!/bin/sh\nexec {shlex.join(OWN_COMMAND)} extcap "$@"\n'


def launcher_paths(platform: str) -> list[Path]:
    """On Unix, Wireshark 4.0 looks in the folder of its settings, and later versions beside their plug-ins."""
    beside_plugins = plugin_folder(platform).with_name("extcap")
    if platform == "win32":
        return [beside_plugins / f"{INTERFACE}.bat"]
    return [beside_plugins / INTERFACE, _settings_folder() / "extcap" / INTERFACE]


def _settings_folder() -> Path:
    """Making the usual one would hide a user's older ~/.wireshark from Wireshark."""
    if chosen := os.environ.get("WIRESHARK_CONFIG_DIR"):
        return Path(chosen)
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "wireshark")
    older = Path.home() / ".wireshark"
    return older if older.is_dir() and not usual.is_dir() else usual


def plugin_folder(platform: str) -> Path:
    """What Wireshark lists as "Personal Lua Plugins". macOS has the same as Linux."""
    if platform != "win32":
        return Path.home() / ".local/lib/wireshark/plugins"
    if settings := os.environ.get("WIRESHARK_APPDATA"):
        return Path(settings, "plugins")
    return Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming", "Wireshark", "plugins")
