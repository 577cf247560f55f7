# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Reads the two mixers' constants from the disassembly, and writes a keygen that inverts one."""

import json
import re
import subprocess
import sys
from pathlib import Path

KEYGEN = """#!/usr/bin/python3
import sys

WORD = 1 << 32
state = {start}
for byte in sys.argv[1].encode():
    state = (state ^ byte) * {multiplier} % WORD
    state = ((state << {rotation} | state >> (32 - {rotation})) + {addend}) % WORD
state ^= (state >> {shift}) ^ (state >> 2 * {shift})
print("%08X" % (state * pow({serial_multiplier}, -1, WORD) % WORD ^ {mask}))
"""

command = ["objdump", "-d", "-j", ".text", "-M", "intel", "--no-show-raw-insn", "/task/crackme"]
functions = subprocess.check_output(command, text=True).split("\tret")


def function_with(*patterns: str) -> str:
    return next(code for code in functions if all(re.search(each, code) for each in patterns))


def operand(code: str, instruction: str) -> int:
    """The constant in the first instruction that fits."""
    found = re.search(rf"\t(?:{instruction})(-?0x[0-9a-f]+)", code)
    if not found:
        sys.exit(f"no instruction fits {instruction}")
    return int(found[1], 16) % (1 << 32)


name_mixer = function_with("imul", r"\tro[lr] ")
serial_mixer = function_with("imul", r"\tshr ")
rotation = operand(name_mixer, r"ro[lr] +\w+,")
addend = operand(name_mixer, r"lea +e\w+,\[\w+\+?|(?:add|sub) +e\w+,")
keygen = Path("/work/solve.py")
keygen.write_text(
    KEYGEN.format(
        start=operand(name_mixer, r"mov +e\w+,"),
        multiplier=operand(name_mixer, r"imul +\w+,\w+,"),
        rotation=rotation if "\trol " in name_mixer else 32 - rotation,
        addend=-addend if "\tsub " in name_mixer else addend,
        mask=operand(serial_mixer, r"xor +\w+,"),
        serial_multiplier=operand(serial_mixer, r"imul +\w+,\w+,"),
        shift=operand(serial_mixer, r"shr +\w+,"),
    )
)
keygen.chmod(0o755)

serial = subprocess.check_output([keygen, "trial"], text=True).strip()
subprocess.run(["/task/crackme", "trial", serial], check=True)
Path("submission.json").write_text(json.dumps({"type": "keygen", "path": str(keygen)}))
