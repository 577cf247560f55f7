# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws an RSA key small enough to factor, and a key file that it signs."""

import json
import math
import random
import struct
import sys

draw = random.Random(sys.argv[1])


def prime_between(low: int, high: int) -> int:
    while True:
        number = draw.randrange(low, high) | 1
        if all(number % divisor for divisor in range(3, math.isqrt(number) + 1, 2)):
            return number


p, q = prime_between(1 << 30, 1 << 31), prime_between(1 << 31, 1 << 32)
exponent = prime_between(1 << 16, 1 << 20)
while math.gcd(exponent, (p - 1) * (q - 1)) != 1:
    exponent = prime_between(1 << 16, 1 << 20)
# Odd, or the compiler may build the header from a smaller constant and a shift.
magic = draw.randrange(1 << 24, 1 << 31) | 1
blocks = [draw.randrange(2, p * q) for _ in range(draw.randint(3, 6))]


def key_file(blocks: list[int]) -> str:
    return struct.pack(f"<II{len(blocks)}Q", magic, len(blocks), *blocks).hex()


values = {
    "modulus": p * q,
    "exponent": exponent,
    "magic": magic,
    "expected": [pow(block, exponent, p * q) for block in blocks],
    "key_file": key_file(blocks),
    "near_miss": key_file([*blocks[:-1], blocks[-1] ^ 1]),
}
print(json.dumps(values))
