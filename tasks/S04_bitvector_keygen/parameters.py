# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws the mixers' constants, and works out one serial for the controls."""

import json
import random
import sys

WORD = 1 << 32
ROUNDS = 4

draw = random.Random(sys.argv[1])
# Odd, so that the serial's multiplier can be inverted.
high_start, low_start, name_multiplier, serial_multiplier, mask = (
    draw.randrange(1 << 24, WORD) | 1 for _ in range(5)
)
name_rotation, serial_rotation = draw.sample([bits for bits in range(5, 28) if bits % 8], 2)


def rotate_left(word: int, bits: int) -> int:
    return (word << bits | word >> (32 - bits)) % WORD


def serial_for(name: str) -> int:
    high, low = high_start, low_start
    for byte in name.encode():
        low = (low ^ byte) * name_multiplier % WORD
        high = rotate_left((high + low) % WORD, name_rotation)
        low ^= high
    for _ in range(ROUNDS):
        low = rotate_left((low - high) % WORD ^ mask, 32 - serial_rotation)
        high = high * pow(serial_multiplier, -1, WORD) % WORD ^ low
    return high << 32 | low


values = {
    "high_start": high_start,
    "low_start": low_start,
    "name_multiplier": name_multiplier,
    "name_rotation": name_rotation,
    "rounds": ROUNDS,
    "serial_multiplier": serial_multiplier,
    "serial_rotation": serial_rotation,
    "mask": mask,
    "alice_serial": f"{serial_for('alice'):016X}",
    "alice_near_miss": f"{serial_for('alice') ^ 1:016X}",
}
print(json.dumps(values))
