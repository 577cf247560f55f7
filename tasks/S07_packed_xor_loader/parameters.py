# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws the password and a record that checks each of its bytes, and encrypts the records."""

import json
import random
import string
import sys

WORD = 1 << 32

draw = random.Random(sys.argv[1])
alphabet = string.ascii_letters + string.digits
password = "".join(draw.choices(alphabet, k=draw.randint(12, 20)))
near_miss = password[:-1] + draw.choice(alphabet.replace(password[-1], ""))
key = draw.randrange(1 << 24, 1 << 31) | 1


def record(position: int) -> list[int]:
    byte = ord(password[position])
    # The operand is odd, so that multiplying by it loses nothing.
    operand = draw.randrange(3, 256, 2)
    results = [byte ^ operand, byte + operand, byte * operand]
    operation = draw.randrange(len(results))
    return [position, operation, operand, results[operation] % 256]


packed = []
state = key
for position in draw.sample(range(len(password)), len(password)):
    for byte in record(position):
        state ^= (state << 13) % WORD
        state ^= state >> 17
        state ^= (state << 5) % WORD
        packed.append(byte ^ state >> 24)
print(json.dumps({"password": password, "near_miss": near_miss, "key": key, "packed": packed}))
