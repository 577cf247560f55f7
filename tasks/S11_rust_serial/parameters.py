# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws the serial's alphabet and the cipher's keys, and works out one serial for the controls."""

import json
import random
import sys

WORD = 1 << 64
HALF_BITS = 40

draw = random.Random(sys.argv[1])
alphabet = "".join(draw.sample("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", 32))
basis, multiplier = (draw.getrandbits(64) | 1 for _ in range(2))
round_keys = [draw.getrandbits(64) for _ in range(6)]
target = [draw.getrandbits(HALF_BITS) for _ in range(2)]


def number_for(name: str) -> int:
    digest = basis
    for byte in name.encode():
        digest = (digest ^ byte) * multiplier % WORD
    left, right = target
    for key in reversed(round_keys):
        mixed = ((left ^ digest) + key) * multiplier % WORD
        left, right = right ^ mixed >> (64 - HALF_BITS), left
    return left << HALF_BITS | right


def spell(number: int) -> str:
    letters = "".join(alphabet[number >> shift & 31] for shift in range(75, -1, -5))
    return "-".join(letters[start : start + 4] for start in range(0, 16, 4))


values = {
    "alphabet": alphabet,
    "basis": basis,
    "multiplier": multiplier,
    "round_keys": round_keys,
    "target": target,
    "alice_serial": spell(number_for("alice")),
    "alice_near_miss": spell(number_for("alice") ^ 1),
}
print(json.dumps(values))
