"""Ghidra's native decompiler, through flatline.

It takes bytes and an address, but no symbols. So the bytes are patched to show it where functions
end, and names are put into its output afterwards.
"""

import re
import struct
import sys
from types import ModuleType

from .program import Program

LANGUAGES = "/usr/local/share/decompile"
NO_RETURN = re.compile(
    r"_?_?exit|_Exit|abort|errx?|__stack_chk_fail(_local)?|__assert_fail|_?(sig)?longjmp"
    r"|__cxa_(re)?throw|_Unwind_Resume|_ZSt\d+__throw_.*|_ZN4core9panicking.*"
    r"|runtime\.(gopanic|goPanic.*|panic[A-Z].*|panicdivide|panicshift|throw|morestack.*)"
)
CALL_ITSELF = b"\xe8\xfb\xff\xff\xff"
RETURN, INVALID = b"\xc3", b"\x0f\x04"


class Decompiler:
    def __init__(self, program: Program) -> None:
        # flatline imports this slow package for graphs alone.
        sys.modules.setdefault("networkx", ModuleType("networkx"))
        import flatline  # type: ignore[import-not-found]

        self._request = flatline.DecompileRequest
        self._session = flatline.DecompilerSession(LANGUAGES)
        self._program = program
        elf = program.elf
        # Far from zero, addresses can be told from other constants.
        self.shift = (0x7A5B_0000_0000 if elf.wide else 0x5A70_0000) if elf.movable else 0
        self._memory = bytearray(elf.memory)
        for address, target in program.pointers.items():
            pointer = (target + self.shift) % (1 << 8 * elf.word_size)
            self._put(self._memory, address, pointer.to_bytes(elf.word_size, "little"))
        self._no_return = {at for at in program.sizes if NO_RETURN.fullmatch(program.name(at))}

    def decompile(self, address: int) -> str:
        """C with raw, shifted addresses."""
        elf = self._program.elf
        result = self._session.decompile_function(
            self._request(
                memory_image=self._patched_for(address),
                base_address=elf.start + self.shift,
                function_address=address + self.shift,
                language_id=f"x86:LE:{8 * elf.word_size}:default",
                compiler_spec="golang" if self._program.is_go else "gcc",
            )
        )
        if result.error:
            raise RuntimeError(result.error.message)
        return str(result.c_code)

    def _patched_for(self, function: int) -> bytearray:
        program, memory = self._program, self._memory.copy()
        # A jump to another function is a tail call. Unpatched, that function would be inlined.
        for address in program.sizes:
            ending = INVALID if address in self._no_return else RETURN
            self._put(memory, address, CALL_ITSELF + ending)
        later = (address - function for address in program.sizes if address > function)
        size = program.sizes.get(function) or min(later, default=0x1000)
        self._put(memory, function, program.elf.read(function, size))

        for at, target in program.calls(function, size):
            if target in self._no_return:
                # A jump, so that the flow ends there.
                self._put(memory, at, b"\xe9")
            elif (register := program.pc_register(target)) is not None:
                self._put(memory, at, struct.pack("<BI", 0xB8 + register, at + 5 + self.shift))
        return memory

    def _put(self, memory: bytearray, address: int, content: bytes) -> None:
        at = address - self._program.elf.start
        if 0 <= at <= len(memory) - len(content):
            memory[at : at + len(content)] = content
