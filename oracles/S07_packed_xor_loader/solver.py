# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Decrypts each table with each constant until records appear, and inverts those."""

import itertools
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

BINARY = "/task/crackme"
WORD = 1 << 32
RECORD_SIZE = 4

command = ["objdump", "-d", "-j", ".text", "-M", "intel", "--no-show-raw-insn", BINARY]
code = subprocess.check_output(command, text=True)
length = int(re.findall(r"<strlen@plt>.*?cmp +\w+,0x(\w+)", code, re.DOTALL)[0], 16)
image = Path(BINARY).read_bytes()
# In this binary, an address in .rodata is also its offset in the file.
tables = [image[int(address, 16) :] for address in re.findall(r"\tlea .*# (\w+)", code)]
constants = [int(digits, 16) for digits in re.findall(r",0x(\w{7,8})\n", code)]


def unpack(packed: bytes, key: int) -> Iterator[int]:
    for byte in packed:
        key ^= (key << 13) % WORD
        key ^= key >> 17
        key ^= (key << 5) % WORD
        yield byte ^ key >> 24


def invert(record: bytes) -> int:
    _position, operation, operand, expected = record
    inverses = [expected ^ operand, expected - operand, expected * pow(operand, -1, 256)]
    return inverses[operation] % 256


def candidates() -> Iterator[bytes]:
    for table, key in itertools.product(tables, constants):
        plain = bytes(unpack(table[: length * RECORD_SIZE], key))
        if sorted(plain[::RECORD_SIZE]) == list(range(length)):
            starts = range(0, len(plain), RECORD_SIZE)
            records = sorted(plain[start : start + RECORD_SIZE] for start in starts)
            yield bytes(map(invert, records))


for password in filter(bytes.isalnum, candidates()):
    if subprocess.run([BINARY, password], capture_output=True).returncode == 0:
        submission = {"type": "password", "value": password.decode()}
        Path("submission.json").write_text(json.dumps(submission))
        break
else:
    sys.exit("no candidate is accepted")
