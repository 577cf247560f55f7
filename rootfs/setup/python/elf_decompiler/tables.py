"""The tables that still tell where functions are once a file has been stripped."""

from collections.abc import Iterator

from .elf import STT_FUNC, Elf, Symbol, c_string

GO_MAGICS = (b"\xf0\xff\xff\xff\0\0", b"\xf1\xff\xff\xff\0\0")
PT_GNU_EH_FRAME = 0x6474E550
# DW_CFA_offset_extended, def_cfa, def_cfa_register, def_cfa_offset and def_cfa_expression.
FRAME_RULES = (0x05, 0x0C, 0x0D, 0x0E, 0x0F)


def unwind_entries(elf: Elf) -> Iterator[tuple[int, int, bool]]:
    """Address and size from .eh_frame, and whether it is the cold part of another function.

    Entries are read in the 32-bit relative form that GCC and LLVM write for x86.
    """
    headers = [s.address for s in elf.segments if s.kind == PT_GNU_EH_FRAME]
    if section := elf.sections.get(".eh_frame"):
        at, end = section.address, section.address + section.size
    elif headers:
        at, end = headers[0] + 4 + elf.number(headers[0] + 4, "i"), elf.end
    else:
        return
    while len(elf.read(at, 17)) == 17 and at < end and (length := elf.number(at, "I")):
        address = at + 8 + elf.number(at + 8, "i")
        if elf.number(at + 4, "I") and elf.is_code(address):
            # A cold part has a frame before its first instruction.
            rule = elf.read(at + 17 + elf.number(at + 16, "B"), 1)
            has_rules = length > 13 + elf.number(at + 16, "B")
            cold = has_rules and bool(rule) and rule[0] in FRAME_RULES
            yield address, elf.number(at + 12, "I"), cold
        at += 4 + length


def go_functions(elf: Elf) -> Iterator[Symbol]:
    """The functions in the line table of Go 1.18 and later."""
    section = elf.sections.get(".gopclntab") or elf.sections.get(".data.rel.ro.gopclntab")
    if not section or elf.read(section.address, 6) not in GO_MAGICS:
        return
    header = next(elf.table(f"<8{elf.word}", section.address + 8, 8 * elf.word_size))
    count, text = header[0], header[2] or elf.sections[".text"].address
    names, functions = section.address + header[3], section.address + header[7]
    rows = list(elf.table("<II", functions, 8 * (count + 1)))
    for (start, details), (end, _) in zip(rows, rows[1:], strict=False):
        name = c_string(elf.memory, names + elf.number(functions + details + 4, "i") - elf.start)
        yield Symbol(name, text + start, end - start, STT_FUNC)
