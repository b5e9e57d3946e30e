"""Where in HTCondor's library a session key can be read, and the uprobes that read it."""

from dataclasses import dataclass
from typing import BinaryIO, Final

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.hash import GNUHashSection

from cedarscope.errors import CedarscopeError

CONSTRUCTOR: Final = "_ZN7KeyInfoC1EPKhm8Protocoli"  # KeyInfo(key, length, cipher, duration)
# One of these runs whenever a key is used: the first for AES and Blowfish, the second for 3DES.
ACCESSORS: Final = ("_ZNK7KeyInfo10getKeyDataEv", "_ZNK7KeyInfo16getPaddedKeyDataEm")

# The first four integer arguments, `this` included, as the kernel names their registers.
_ARGUMENTS: Final = {"EM_X86_64": ("%di", "%si", "%dx", "%cx"), "EM_AARCH64": ("%x0", "%x1", "%x2", "%x3")}


@dataclass(frozen=True)
class Probe:
    offset: int  # in the file
    fetch: str  # in the syntax of the kernel's uprobe_events; `events` parses what it prints


def plan_probes(library: BinaryIO, new_only: bool) -> list[Probe]:
    """The probes for one library, or CedarscopeError with what it lacks."""
    try:
        elf = ELFFile(library)
        if elf["e_machine"] not in _ARGUMENTS:
            raise CedarscopeError(f"it is built for {elf.get_machine_arch()}, and only x86-64 and arm64 are known")
        this, key, length, cipher = _ARGUMENTS[elf["e_machine"]]
        made = f"cipher={cipher}:u32 length={length}:u64 {_key_words(key)}"
        # A KeyInfo is a vector (begin, end, capacity) and then the cipher. Reading it on entry gives length and
        # cipher, which the returned pointer would not, and spares the daemon a return probe's second trap.
        used = f"cipher=+24({this}):u32 begin=+0({this}):u64 end=+8({this}):u64 {_key_words(f'+0({this})')}"
        wanted = {CONSTRUCTOR: made} | dict.fromkeys(() if new_only else ACCESSORS, used)
        return [Probe(_file_offset(elf, symbol), fetch) for symbol, fetch in wanted.items()]
    except ELFError as error:
        raise CedarscopeError(f"it is not a readable ELF library ({error})") from error


def _key_words(pointer: str) -> str:
    """Four fetches, not one array: past the end of a short key there may be no page, which fails a whole fetch."""
    return " ".join(f"k{word}=+{8 * word}({pointer}):x64" for word in range(4))


def _file_offset(elf: ELFFile, name: str) -> int:
    table = elf.get_section_by_name(".gnu.hash")
    symbol = table.get_symbol(name) if isinstance(table, GNUHashSection) else None
    offset: int | None = next(elf.address_offsets(symbol["st_value"]), None) if symbol else None
    if not offset:
        raise CedarscopeError(f"it does not export the symbol {name}; this build of HTCondor is not supported")
    return offset
