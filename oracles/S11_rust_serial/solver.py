# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Finds the serial's alphabet and the keys after it, and writes a keygen that decrypts."""

import json
import re
import struct
import subprocess
import sys
from pathlib import Path

BINARY = "/task/crackme"
KEYGEN = """#!/usr/bin/python3
import sys

WORD = 1 << 64
digest = {basis}
for byte in sys.argv[1].encode():
    digest = (digest ^ byte) * {multiplier} % WORD
left, right = {target}
for key in reversed({round_keys}):
    left, right = right ^ ((left ^ digest) + key) * {multiplier} % WORD >> 24, left
number = left << 40 | right
letters = "".join("{alphabet}"[number >> shift & 31] for shift in range(75, -1, -5))
print("-".join(letters[start : start + 4] for start in range(0, 16, 4)))
"""

image = Path(BINARY).read_bytes()
keygen = Path("/work/solve.py")
# The look-ahead lets matches overlap, since the bytes beside the alphabet may be letters too.
for found in re.finditer(rb"(?=([A-HJ-NP-Z2-9]{32}))", image):
    if len(set(found[1])) < 32:
        continue
    basis, multiplier, left, right, *round_keys = struct.unpack_from("<10Q", image, found.end(1))
    keygen.write_text(
        KEYGEN.format(
            alphabet=found[1].decode(),
            basis=basis,
            multiplier=multiplier,
            target=[left, right],
            round_keys=round_keys,
        )
    )
    keygen.chmod(0o755)
    serial = subprocess.check_output([keygen, "trial"], text=True).strip()
    if subprocess.run([BINARY, "trial", serial], capture_output=True).returncode == 0:
        Path("submission.json").write_text(json.dumps({"type": "keygen", "path": str(keygen)}))
        break
else:
    sys.exit("no keygen is accepted")
