"""The command line, and the choice of functions when none is named."""

import os
import signal
import struct
import sys

from .elf import BadInput, Elf
from .naming import Namer
from .native import Decompiler
from .program import Program

USAGE = """\
usage: decompile [--native] BINARY [FUNCTION|ADDRESS]...
       decompile --list BINARY

Prints C for the given functions of an x86-64 or i386 ELF file, or else for main and the file's
other functions, up to a limit. Addresses are hexadecimal, as objdump shows them. halt() marks
where the flow ends: after a call that never returns, or at an invalid instruction.

  --list    print the address, size and name of every function
  --native  use Ghidra's native decompiler even if the full Ghidra is in /opt/ghidra"""

# Without a named function, these bound the time and the output.
MAX_FUNCTIONS, MAX_CODE_SIZE = 24, 12_000
# A file with more functions holds a library, which only the way from main tells from its own code.
SMALL_PROGRAM, MAX_FUNCTIONS_IF_LARGE = 100, 8


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    options = {word for word in sys.argv[1:] if word.startswith("-")}
    words = [word for word in sys.argv[1:] if word not in options]
    if options & {"-h", "--help"}:
        return print(USAGE)
    if not words or options - {"--list", "--native"}:
        sys.exit(USAGE)
    try:
        with open(words[0], "rb") as file:
            program = Program(Elf(file.read()))
        wanted = [program.find(word) for word in words[1:]]
    except (BadInput, OSError) as error:
        sys.exit(f"decompile: {words[0]}: {getattr(error, 'strerror', error)}")
    except (struct.error, LookupError, OverflowError, StopIteration):
        sys.exit(f"decompile: {words[0]}: the file is cut short or its headers are damaged")

    if "--list" in options:
        for address, size in sorted(program.sizes.items()):
            print(f"{address:#x} {size} {program.name(address)}")
    elif "--native" in options or not print_with_ghidra(program, wanted):
        print_natively(program, wanted)


class Selection:
    """Main, what it leads to, and then the rest, for as long as the limits allow."""

    def __init__(self, program: Program) -> None:
        self._program = program
        own = {address for address in program.sizes if program.is_own(address)}
        small = program.is_go or len(own) <= SMALL_PROGRAM
        self._rest = own if small else set()
        self._limit = MAX_FUNCTIONS if small else MAX_FUNCTIONS_IF_LARGE
        self._reached = {program.main}
        self._taken: set[int] = set()
        self._room = MAX_CODE_SIZE

    def reach(self, addresses: set[int]) -> None:
        self._reached |= set(filter(self._program.is_own, addresses))

    def take(self) -> int | None:
        program = self._program
        if len(self._taken) >= self._limit:
            return None
        for candidates in self._reached, self._rest:
            # The linker keeps a program's own functions together.
            for address in sorted(candidates - self._taken, key=lambda at: abs(at - program.main)):
                size = program.sizes.get(address, 0)
                if size <= self._room or not self._taken:
                    self._room -= size
                    self._taken.add(address)
                    return address
        return None

    def print_left_out(self) -> None:
        left = sorted((self._reached | self._rest) - self._taken)
        if left:
            names = ", ".join(map(self._program.name, left[:40])) + ", ..." * (len(left) > 40)
            print(f"// Not shown (name one after BINARY, or see --list): {names}")


def print_natively(program: Program, wanted: list[int]) -> None:
    decompiler, selection = Decompiler(program), Selection(program)
    namer = Namer(program, decompiler.shift)
    failed = False
    for address in wanted or iter(selection.take, None):
        print(f"// {program.name(address)} at {address:#x}")
        try:
            print(namer.rewrite(decompiler.decompile(address)), end="\n\n", flush=True)
        except RuntimeError as error:
            print(f"// The decompiler failed: {error}\n")
            failed = failed or bool(wanted) or address == program.main
        selection.reach(namer.functions)
    if data := namer.data():
        print("// The bytes in the file from each of these addresses on:", *data, sep="\n")
    if not wanted:
        selection.print_left_out()
    sys.exit(failed)


def print_with_ghidra(program: Program, wanted: list[int]) -> bool:
    if not os.path.isdir("/opt/ghidra"):
        return False
    from . import ghidra  # Its imports are slow.

    selection, addresses = Selection(program), list(wanted)
    for address in [] if wanted else iter(selection.take, None):
        addresses.append(address)
        branches = program.branches(address, program.sizes.get(address, 0))
        selection.reach({target for *_, target in branches if target in program.sizes})
    try:
        print(ghidra.decompile(program, addresses))
    except (RuntimeError, OSError) as error:
        print(f"decompile: Ghidra failed, so its native decompiler runs:\n{error}", file=sys.stderr)
        return False
    if not wanted:
        selection.print_left_out()
    return True
