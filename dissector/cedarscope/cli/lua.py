"""Print the Wireshark dissector, one Lua file with no dependencies, or install it for the current user."""

import argparse
import os
import sys
from pathlib import Path

from cedarscope.cli import complain
from cedarscope.output.whole_file import PUBLIC, write_whole
from cedarscope.wireshark.script import script

FILE_NAME = "cedar.lua"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "To try it without installing: cedarscope lua > cedar.lua; wireshark -X lua_script:cedar.lua"
    parser.add_argument("--install", action="store_true", help="put it in Wireshark's personal plug-in folder")


def run(args: argparse.Namespace) -> int:
    text = script()
    if not args.install:
        sys.stdout.write(text)
        return 0
    folder = plugin_folder(sys.platform)
    folder.mkdir(parents=True, exist_ok=True)
    with write_whole(folder / FILE_NAME, PUBLIC) as file:
        file.write(text.encode())
    complain(f"installed {folder / FILE_NAME}; restart Wireshark, or choose Analyze > Reload Lua Plugins")
    if user := os.environ.get("SUDO_USER"):
        complain(f"this ran under sudo: to install it for {user}'s Wireshark, run it again without")
    return 0


def plugin_folder(platform: str) -> Path:
    """What Wireshark lists as "Personal Lua Plugins". macOS has the same as Linux."""
    if platform != "win32":
        return Path.home() / ".local/lib/wireshark/plugins"
    if settings := os.environ.get("WIRESHARK_APPDATA"):
        return Path(settings, "plugins")
    return Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming", "Wireshark", "plugins")
