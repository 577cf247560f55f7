# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws the mixer's constants, and works out one serial for the controls."""

import json
import random
import sys

WORD = 1 << 32

draw = random.Random(sys.argv[1])
# Multipliers are odd so that they can be inverted.
start, multiplier, addend, mask, serial_multiplier = (draw.getrandbits(32) | 1 for _ in range(5))
rotation = draw.choice([bits for bits in range(3, 30) if bits % 8])
shift = draw.randint(11, 19)


def serial_for(name: str) -> int:
    state = start
    for byte in name.encode():
        state = (state ^ byte) * multiplier % WORD
        state = ((state << rotation | state >> (32 - rotation)) + addend) % WORD
    unshifted = state ^ (state >> shift) ^ (state >> 2 * shift)
    return (unshifted * pow(serial_multiplier, -1, WORD) % WORD) ^ mask


values = {
    "start": start,
    "multiplier": multiplier,
    "rotation": rotation,
    "addend": addend,
    "mask": mask,
    "serial_multiplier": serial_multiplier,
    "shift": shift,
    "alice_serial": f"{serial_for('alice'):08X}",
    "alice_near_miss": f"{serial_for('alice') ^ 1:08X}",
}
print(json.dumps(values))
