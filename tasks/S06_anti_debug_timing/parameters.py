# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws the password, and hashes it four bytes at a time."""

import json
import random
import string
import struct
import sys

WORD = 1 << 32

draw = random.Random(sys.argv[1])
alphabet = string.ascii_letters + string.digits
password = "".join(draw.choices(alphabet, k=4 * draw.randint(4, 6)))
near_miss = password[:-1] + draw.choice(alphabet.replace(password[-1], ""))
# The multiplier is odd, so each digest has one preimage.
salt, multiplier = (draw.randrange(1 << 24, 1 << 31) | 1 for _ in range(2))

digests = []
state = 0
for (word,) in struct.iter_unpack("<I", password.encode()):
    state = ((state ^ word) + salt) * multiplier % WORD
    state = (state ^ state >> 16) * multiplier % WORD
    digests.append(state)

values = {
    "password": password,
    "near_miss": near_miss,
    "salt": salt,
    "multiplier": multiplier,
    "digests": digests,
}
print(json.dumps(values))
