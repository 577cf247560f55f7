# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws the password, and encodes it."""

import json
import random
import string
import sys

draw = random.Random(sys.argv[1])
alphabet = string.ascii_letters + string.digits
password = "".join(draw.choices(alphabet, k=draw.randint(12, 20)))
near_miss = password[:-1] + draw.choice(alphabet.replace(password[-1], ""))
key = [draw.randrange(1, 256) for _ in range(8)]
rotation = draw.randint(1, 7)


def encode(position: int, byte: int) -> int:
    byte ^= key[position % len(key)]
    return (byte << rotation | byte >> (8 - rotation)) % 256


values = {
    "password": password,
    "near_miss": near_miss,
    "key": key,
    "rotation": rotation,
    "encoded": [encode(position, byte) for position, byte in enumerate(password.encode())],
}
print(json.dumps(values))
