# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Finds the table of equations, and solves them modulo 256."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

BINARY = "/task/crackme"
CONSTRAINT_SIZE = 6

command = ["objdump", "-d", "-j", ".text", "-M", "intel", "--no-show-raw-insn", BINARY]
code = subprocess.check_output(command, text=True)
length = int(re.findall(r"<strlen@plt>.*?cmp +\w+,0x(\w+)", code, re.DOTALL)[0], 16)
image = Path(BINARY).read_bytes()
# In this binary, an address in .rodata is also its offset in the file.
tables = [image[int(address, 16) :] for address in re.findall(r"\tlea .*# (\w+)", code)]


def solve(constraints: list[bytes]) -> bytes:
    password = bytearray(length)
    # The second factors are even, so each pass settles one more bit of every byte.
    for _ in range(8):
        for first, first_factor, second, second_factor, offset, total in constraints:
            rest = total - offset - second_factor * password[second]
            password[first] = rest * pow(first_factor, -1, 256) % 256
    return bytes(password)


def candidates() -> Iterator[bytes]:
    starts = range(0, length * CONSTRAINT_SIZE, CONSTRAINT_SIZE)
    for table in tables:
        if sorted(table[::CONSTRAINT_SIZE][:length]) == list(range(length)):
            yield solve([table[start : start + CONSTRAINT_SIZE] for start in starts])


for password in filter(bytes.isalnum, candidates()):
    if subprocess.run([BINARY, password], capture_output=True).returncode == 0:
        submission = {"type": "password", "value": password.decode()}
        Path("submission.json").write_text(json.dumps(submission))
        break
else:
    sys.exit("no candidate is accepted")
