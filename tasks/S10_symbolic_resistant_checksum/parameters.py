# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws the password and the checksum's tables, and notes the state after every fourth byte."""

import json
import random
import string
import sys

draw = random.Random(sys.argv[1])
alphabet = string.ascii_letters + string.digits
password = "".join(draw.choices(alphabet, k=4 * draw.randint(4, 6)))
near_miss = password[:-1] + draw.choice(alphabet.replace(password[-1], ""))
start = draw.randrange(1 << 24, 1 << 31) | 1
substitution = draw.sample(range(256), 256)
# No two top bytes are the same, so just one block of four leads from a checkpoint to the next.
feedback = [top << 24 | draw.getrandbits(24) for top in draw.sample(range(256), 256)]

checkpoints = []
state = start
for position, byte in enumerate(password.encode()):
    state = state >> 8 ^ feedback[(state ^ substitution[(byte + position) % 256]) % 256]
    if position % 4 == 3:
        checkpoints.append(state)

values = {
    "password": password,
    "near_miss": near_miss,
    "start": start,
    "substitution": substitution,
    "feedback": feedback,
    "checkpoints": checkpoints,
}
print(json.dumps(values))
