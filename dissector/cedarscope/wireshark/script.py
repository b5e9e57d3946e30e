"""Joins the declarations and the runtime's modules into the one file that Wireshark loads."""

import re
from importlib.resources import files

from cedarscope import __version__
from cedarscope.wireshark.declarations import declarations

_ENTRY = "plugin"
_REQUIRE = re.compile(r'require\("(\w+)"\)')
_PREAMBLE = f"""\
-- A Wireshark dissector for CEDAR, the protocol of HTCondor. Written by `cedarscope lua`; do not edit.
-- SPDX-License-Identifier: GPL-2.0-or-later

set_plugin_info({{ version = "{__version__}", description = "HTCondor CEDAR" }})

local modules = {{}}
local function require(name) return modules[name] end
"""


def script() -> str:
    sources = {"declared": "".join(f"{line}\n" for line in declarations())}
    _add(_ENTRY, sources)
    return _PREAMBLE + "".join(f"\nmodules.{name} = (function()\n{text}end)()\n" for name, text in sources.items())


def _add(name: str, sources: dict[str, str]) -> None:
    """Adds a module after those that it requires."""
    if name not in sources:
        text = (files("cedarscope.wireshark") / "runtime" / f"{name}.lua").read_text(encoding="utf-8")
        for required in _REQUIRE.findall(text):
            _add(required, sources)
        sources[name] = text
