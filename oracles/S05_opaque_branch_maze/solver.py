# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Emulates the maze, which skips its dead branches, and finds the byte that gets past each room."""

import json
import re
import string
import subprocess
import sys
from pathlib import Path

import unicorn  # type: ignore[import-not-found]
from unicorn import x86_const

BINARY = "/task/crackme"
ALPHABET = (string.ascii_letters + string.digits).encode()
# Addresses in the emulator, above the binary. The stack is zero, so the maze returns to address 0.
CANDIDATE, STACK, MEMORY_SIZE = 0x10000, 0x18000, 0x20000

command = ["objdump", "-d", "-j", ".text", "-M", "intel", "--no-show-raw-insn", BINARY]
code = subprocess.check_output(command, text=True)
# The maze is the first call after the check of the length.
found = re.findall(r"<strlen@plt>.*?cmp +\w+,0x(\w+).*?call +(\w+) <[^>]+\+", code, re.DOTALL)
length, maze = (int(digits, 16) for digits in found[0])

emulator = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
emulator.mem_map(0, MEMORY_SIZE)
# In this binary, an address in .text is also its offset in the file.
emulator.mem_write(0, Path(BINARY).read_bytes())
positions_read: list[int] = []


def note_read(_emulator: object, _access: int, address: int, *_rest: object) -> None:
    positions_read.append(address - CANDIDATE)


def rooms_passed(candidate: bytearray) -> int:
    positions_read.clear()
    emulator.mem_write(CANDIDATE, bytes(candidate))
    emulator.reg_write(x86_const.UC_X86_REG_RDI, CANDIDATE)
    emulator.reg_write(x86_const.UC_X86_REG_RSP, STACK)
    emulator.emu_start(maze, 0)
    return length if emulator.reg_read(x86_const.UC_X86_REG_EAX) else len(positions_read) - 1


emulator.hook_add(unicorn.UC_HOOK_MEM_READ, note_read, begin=CANDIDATE, end=CANDIDATE + length)
password = bytearray(length)
while (passed := rooms_passed(password)) < length:
    position = positions_read[-1]
    for byte in ALPHABET:
        password[position] = byte
        if rooms_passed(password) > passed:
            break
    else:
        sys.exit(f"no byte fits at position {position}")

subprocess.run([BINARY, password.decode()], check=True)
Path("submission.json").write_text(json.dumps({"type": "password", "value": password.decode()}))
