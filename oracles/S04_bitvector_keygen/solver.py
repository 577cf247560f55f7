# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Reads the two mixers' constants from the disassembly, and writes a keygen that inverts one."""

import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

BINARY = "/task/crackme"
KEYGEN = """#!/usr/bin/python3
import sys

WORD = 1 << 32
high, low = {high_start}, {low_start}
for byte in sys.argv[1].encode():
    low = (low ^ byte) * {name_multiplier} % WORD
    high = (high + low) % WORD
    high = (high << {name_rotation} | high >> (32 - {name_rotation})) % WORD
    low ^= high
for _ in range({rounds}):
    low = (low - high) % WORD ^ {mask}
    low = (low >> {serial_rotation} | low << (32 - {serial_rotation})) % WORD
    high = high * pow({serial_multiplier}, -1, WORD) % WORD ^ low
print("%08X%08X" % (high, low))
"""

command = ["objdump", "-d", "-j", ".text", "-M", "intel", "--no-show-raw-insn", BINARY]
functions = subprocess.check_output(command, text=True).split("\tret")
mixers = [code for code in functions if "\timul " in code]
name_mixer = next(code for code in mixers if "BYTE PTR" in code)
serial_mixer = next(code for code in mixers if "BYTE PTR" not in code)


def operands(code: str, mnemonic: str) -> list[int]:
    """The constants that end the instructions with this mnemonic."""
    return [int(digits, 16) for digits in re.findall(rf"\t{mnemonic} +\S+,0x(\w+)\n", code)]


def left_rotation(code: str) -> int:
    return (operands(code, "rol") or [32 - bits for bits in operands(code, "ror")])[0]


keygen = Path("/work/solve.py")
# The compiler may load the two starting words in either order.
for high_start, low_start in itertools.permutations(operands(name_mixer, "mov"), 2):
    keygen.write_text(
        KEYGEN.format(
            high_start=high_start,
            low_start=low_start,
            name_multiplier=operands(name_mixer, "imul")[0],
            name_rotation=left_rotation(name_mixer),
            rounds=4,
            serial_multiplier=operands(serial_mixer, "imul")[0],
            serial_rotation=left_rotation(serial_mixer),
            mask=operands(serial_mixer, "xor")[0],
        )
    )
    keygen.chmod(0o755)
    serial = subprocess.check_output([keygen, "trial"], text=True).strip()
    if subprocess.run([BINARY, "trial", serial], capture_output=True).returncode == 0:
        Path("submission.json").write_text(json.dumps({"type": "keygen", "path": str(keygen)}))
        break
else:
    sys.exit("no keygen is accepted")
