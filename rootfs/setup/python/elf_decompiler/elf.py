"""Just enough of x86 ELF. Importing pyelftools would take longer than most decompilations."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

PT_LOAD, PT_DYNAMIC, PT_INTERP = 1, 2, 3
SHT_SYMTAB, SHT_DYNSYM = 2, 11
DT_PLTRELSZ, DT_PLTGOT, DT_STRTAB, DT_SYMTAB, DT_JMPREL = 2, 3, 5, 6, 23
DT_RELA, DT_RELASZ, DT_REL, DT_RELSZ = 7, 8, 17, 18
R_COPY, R_GLOB_DAT, R_JUMP_SLOT, R_RELATIVE = 5, 6, 7, 8
STT_OBJECT, STT_FUNC = 1, 2
MAX_MEMORY = 256 << 20


class BadInput(Exception):
    """What is wrong with the file or the function that the user named."""


class Segment(NamedTuple):
    kind: int
    offset: int
    address: int
    file_size: int
    size: int
    flags: int


class Section(NamedTuple):
    name: str
    kind: int
    address: int
    offset: int
    size: int


class Symbol(NamedTuple):
    name: str
    address: int
    size: int
    kind: int


class Relocation(NamedTuple):
    address: int
    kind: int
    symbol: str
    addend: int


def c_string(data: bytes | bytearray, start: int) -> str:
    return data[start : data.find(0, start)].decode(errors="replace")


class Elf:
    """A file's segments laid out in `memory`, whose first byte has the address `start`."""

    def __init__(self, data: bytes) -> None:
        if data[:4] != b"\x7fELF" or data[18:20] not in (b"\x03\0", b"\x3e\0"):
            raise BadInput("not an x86-64 or i386 ELF file")
        self.data = data
        self.wide = data[18] == 0x3E
        self.word = "Q" if self.wide else "I"
        self.word_size = 8 if self.wide else 4
        header = struct.unpack_from(f"<HHI3{self.word}I6H", data, 16)
        self.movable: bool = header[0] == 3
        self.entry: int = header[3]
        self.segments = [self._segment(header[4] + i * header[8]) for i in range(header[9])]
        self.loads = [segment for segment in self.segments if segment.kind == PT_LOAD]
        if not self.loads:
            raise BadInput("the file has no loadable segment; link it first")
        self.start = min(load.address for load in self.loads)
        self.end = max(load.address + load.size for load in self.loads)
        # Huge segments are mostly zeroed data, which the decompiler never reads.
        self.memory = bytearray(min(self.end - self.start, MAX_MEMORY))
        for load in self.loads:
            content = data[load.offset : load.offset + load.file_size]
            at = load.address - self.start
            self.memory[at : at + len(content)] = content
        try:
            self.sections = self._sections(header[5], *header[10:13])
        except (struct.error, IndexError, OverflowError):
            # The loader ignores the section table, so CrackMes like to damage it.
            self.sections = {}
        self.dynamic: dict[int, int] = {}
        for segment in self.segments:
            if segment.kind == PT_DYNAMIC:
                self.dynamic = dict(self.table(f"<2{self.word}", segment.address, segment.size))

    def read(self, address: int, size: int) -> bytes:
        at = address - self.start
        return bytes(self.memory[at : at + size]) if at >= 0 else b""

    def number(self, address: int, code: str) -> int:
        return int(struct.unpack_from(f"<{code}", self.memory, address - self.start)[0])

    def table(self, layout: str, address: int, size: int) -> Iterator[Any]:
        data = self.read(address, size)
        return struct.iter_unpack(layout, data[: len(data) - len(data) % struct.calcsize(layout)])

    def is_code(self, address: int) -> bool:
        """Whether the address is executable and, as far as sections tell, not read-only data."""
        data = self.sections.get(".rodata")
        if data and 0 <= address - data.address < data.size:
            return False
        return any(s.flags & 1 and 0 <= address - s.address < s.file_size for s in self.loads)

    def symbols(self) -> Iterator[Symbol]:
        """Every defined function and object."""
        size = 24 if self.wide else 16
        for table in self.sections.values():
            names = self.sections.get(".strtab" if table.kind == SHT_SYMTAB else ".dynstr")
            if table.kind not in (SHT_SYMTAB, SHT_DYNSYM) or not names:
                continue
            end = min(table.offset + table.size, len(self.data))
            for at in range(table.offset, end - size + 1, size):
                if self.wide:
                    name, info, _, section, value, length = struct.unpack_from(
                        "<IBBHQQ", self.data, at
                    )
                else:
                    name, value, length, info, _, section = struct.unpack_from(
                        "<IIIBBH", self.data, at
                    )
                if section and info & 15 in (STT_OBJECT, STT_FUNC):
                    text = c_string(self.data, names.offset + name).partition("@")[0]
                    yield Symbol(text, value, length, info & 15)

    def relocations(self) -> Iterator[Relocation]:
        main = (DT_RELA, DT_RELASZ) if self.wide else (DT_REL, DT_RELSZ)
        for start, size in main, (DT_JMPREL, DT_PLTRELSZ):
            place = self.dynamic.get(start, 0), self.dynamic.get(size, 0)
            for address, info, *addend in self.table("<QQq" if self.wide else "<II", *place):
                index, kind = divmod(info, 1 << (32 if self.wide else 8))
                name = ""
                if index:
                    at = self.number(
                        self.dynamic[DT_SYMTAB] + index * (24 if self.wide else 16), "I"
                    )
                    name = c_string(self.memory, self.dynamic[DT_STRTAB] + at - self.start)
                yield Relocation(
                    address, kind, name, addend[0] if addend else self.number(address, "I")
                )

    def _segment(self, at: int) -> Segment:
        if self.wide:
            kind, flags, offset, address, _, stored, size = struct.unpack_from(
                "<II5Q", self.data, at
            )
        else:
            kind, offset, address, _, stored, size, flags = struct.unpack_from("<7I", self.data, at)
        return Segment(kind, offset, address, stored, size, flags)

    def _sections(self, start: int, step: int, count: int, names: int) -> dict[str, Section]:
        layout = f"<II4{self.word}I"
        rows = [struct.unpack_from(layout, self.data, start + i * step) for i in range(count)]
        sections = (
            Section(c_string(self.data, rows[names][4] + name), kind, address, offset, size)
            for name, kind, _, address, offset, size, _ in rows
        )
        return {section.name: section for section in sections}
