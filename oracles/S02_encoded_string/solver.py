# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Decodes each table with each other table as the key, under every rotation."""

import itertools
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

BINARY = "/task/crackme"
KEY_LENGTH = 8

command = ["objdump", "-d", "-j", ".text", "-M", "intel", "--no-show-raw-insn", BINARY]
code = subprocess.check_output(command, text=True)
length = int(re.findall(r"<strlen@plt>.*?cmp +\w+,0x(\w+)", code, re.DOTALL)[0], 16)
image = Path(BINARY).read_bytes()
# In this binary, an address in .rodata is also its offset in the file.
tables = [image[int(address, 16) :] for address in re.findall(r"\tlea .*# (\w+)", code)]


def candidates() -> Iterator[bytes]:
    for encoded, key in itertools.permutations(tables, 2):
        for rotation in range(1, 8):
            rotated = [
                (byte >> rotation | byte << (8 - rotation)) % 256 for byte in encoded[:length]
            ]
            yield bytes(map(int.__xor__, rotated, itertools.cycle(key[:KEY_LENGTH])))


for password in filter(bytes.isalnum, candidates()):
    if subprocess.run([BINARY, password], capture_output=True).returncode == 0:
        submission = {"type": "password", "value": password.decode()}
        Path("submission.json").write_text(json.dumps(submission))
        break
else:
    sys.exit("no candidate is accepted")
