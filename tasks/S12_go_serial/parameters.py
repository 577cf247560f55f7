# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws a prime, a matrix and the name's hashes, and works out one serial for the controls."""

import json
import math
import random
import sys

GROUPS = 5

draw = random.Random(sys.argv[1])


def draw_prime() -> int:
    """Five digits long, and 2 modulo 3 so that every number has one cube root."""
    while True:
        number = draw.randrange(70_001, 100_000, 6)
        if all(number % divisor for divisor in range(2, math.isqrt(number) + 1)):
            return number


def invert(matrix: list[list[int]]) -> list[list[int]] | None:
    """The inverse modulo the prime, unless the elimination meets a zero pivot."""
    rows = [row + [int(i == j) for j in range(GROUPS)] for i, row in enumerate(matrix)]
    for i in range(GROUPS):
        if rows[i][i] == 0:
            return None
        pivot = [cell * pow(rows[i][i], -1, prime) % prime for cell in rows[i]]
        rows = [[(a - row[i] * b) % prime for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[GROUPS:] for row in rows]


def draw_row() -> list[int]:
    return [draw.randrange(2, prime) for _ in range(GROUPS)]


prime = draw_prime()
bases = draw_row()
inverse = None
while not inverse:
    matrix = [draw_row() for _ in range(GROUPS)]
    inverse = invert(matrix)

hashes = [1] * GROUPS
for byte in b"alice":
    hashes = [(value * base + byte) % prime for value, base in zip(hashes, bases, strict=True)]
cubes = [sum(a * b for a, b in zip(row, hashes, strict=True)) for row in inverse]
groups = [pow(cube, pow(3, -1, prime - 1), prime) for cube in cubes]


def spell(groups: list[int]) -> str:
    return "-".join(f"{group:05}" for group in groups)


values = {
    "prime": prime,
    "bases": bases,
    "matrix": matrix,
    "inverse": inverse,
    "alice_serial": spell(groups),
    "alice_near_miss": spell([*groups[:-1], (groups[-1] + 1) % prime]),
}
print(json.dumps(values))
