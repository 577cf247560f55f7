# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Runs the checksum backwards from each checkpoint, as one would to forge a CRC."""

import itertools
import json
import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

BINARY = "/task/crackme"
BLOCK = 4

command = ["objdump", "-d", "-j", ".text", "-M", "intel", "--no-show-raw-insn", BINARY]
code = subprocess.check_output(command, text=True)
length = int(re.findall(r"<strlen@plt>.*?cmp +\w+,0x(\w+)", code, re.DOTALL)[0], 16)
image = Path(BINARY).read_bytes()
# In this binary, an address in .rodata is also its offset in the file.
tables = [image[int(address, 16) :] for address in re.findall(r"\tlea .*# (\w+)", code)]
constants = [int(digits, 16) for digits in re.findall(r",0x(\w{7,8})\n", code)]

substitution = next(table[:256] for table in tables if len(set(table[:256])) == 256)
feedback_table = next(table for table in tables if len(set(table[3:1024:4])) == 256)
feedback = struct.unpack_from("<256I", feedback_table)
index_by_top_byte = {entry >> 24: index for index, entry in enumerate(feedback)}


def indices_leading_to(state: int) -> list[int]:
    """A state's top byte names the last entry used, whatever came before the block."""
    indices: list[int] = []
    for _ in range(BLOCK):
        indices.insert(0, index_by_top_byte[state >> 24])
        state = (state ^ feedback[indices[0]]) << 8
    return indices


def invert(checkpoints: bytes, state: int) -> bytes:
    password = bytearray()
    for start in range(0, length, BLOCK):
        checkpoint = int.from_bytes(checkpoints[start : start + BLOCK], "little")
        for index in indices_leading_to(checkpoint):
            password.append((substitution.index((state ^ index) % 256) - len(password)) % 256)
            state = state >> 8 ^ feedback[index]
    return bytes(password)


def candidates() -> Iterator[bytes]:
    return itertools.starmap(invert, itertools.product(tables, constants))


for password in filter(bytes.isalnum, candidates()):
    if subprocess.run([BINARY, password], capture_output=True).returncode == 0:
        submission = {"type": "password", "value": password.decode()}
        Path("submission.json").write_text(json.dumps(submission))
        break
else:
    sys.exit("no candidate is accepted")
