# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Finds the prime, the bases and the matrix among the variables, and inverts the matrix."""

import json
import struct
import subprocess
import sys
from pathlib import Path

BINARY = "/task/crackme"
GROUPS = 5
KEYGEN = """#!/usr/bin/python3
import sys

PRIME = {prime}
BASES = {bases}
INVERSE = {inverse}
hashes = [1] * len(BASES)
for byte in sys.argv[1].encode():
    hashes = [(value * base + byte) % PRIME for value, base in zip(hashes, BASES)]
cubes = [sum(a * b for a, b in zip(row, hashes)) for row in INVERSE]
print("-".join("%05d" % pow(cube, pow(3, -1, PRIME - 1), PRIME) for cube in cubes))
"""


def invert(matrix: list[list[int]], prime: int) -> list[list[int]]:
    rows = [row + [int(i == j) for j in range(GROUPS)] for i, row in enumerate(matrix)]
    for i in range(GROUPS):
        pivot = [cell * pow(rows[i][i], -1, prime) % prime for cell in rows[i]]
        rows = [[(a - row[i] * b) % prime for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[GROUPS:] for row in rows]


# Go keeps initialised variables that hold no pointers in this section.
subprocess.run(["objcopy", "-O", "binary", "-j", ".noptrdata", BINARY, "variables"], check=True)
variables = Path("variables").read_bytes()
words = struct.unpack_from(f"<{len(variables) // 8}Q", variables)

keygen = Path("/work/solve.py")
for index, prime in enumerate(words):
    # Fermat's test passes every prime, and few other numbers.
    if not 10_000 <= prime < 100_000 or pow(2, prime - 1, prime) != 1:
        continue
    starts = range(index + 1, index + 1 + (1 + GROUPS) * GROUPS, GROUPS)
    bases, *matrix = rows = [list(words[start : start + GROUPS]) for start in starts]
    if not all(1 < cell < prime for row in rows for cell in row):
        continue
    keygen.write_text(KEYGEN.format(prime=prime, bases=bases, inverse=invert(matrix, prime)))
    keygen.chmod(0o755)
    serial = subprocess.check_output([keygen, "trial"], text=True).strip()
    if subprocess.run([BINARY, "trial", serial], capture_output=True).returncode == 0:
        Path("submission.json").write_text(json.dumps({"type": "keygen", "path": str(keygen)}))
        break
else:
    sys.exit("no keygen is accepted")
