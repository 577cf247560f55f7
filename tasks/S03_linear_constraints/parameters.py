# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws the password, and one equation modulo 256 for each of its bytes."""

import json
import random
import string
import sys

draw = random.Random(sys.argv[1])
alphabet = string.ascii_letters + string.digits
password = "".join(draw.choices(alphabet, k=draw.randint(12, 20)))
near_miss = password[:-1] + draw.choice(alphabet.replace(password[-1], ""))
secret = password.encode()


def constraint(first: int) -> list[int]:
    second = draw.choice([position for position in range(len(secret)) if position != first])
    # With one odd and one even factor, the system's determinant is odd: it has one solution.
    first_factor, second_factor = draw.randrange(3, 256, 2), draw.randrange(2, 256, 2)
    offset = draw.randrange(256)
    total = (first_factor * secret[first] + second_factor * secret[second] + offset) % 256
    return [first, first_factor, second, second_factor, offset, total]


constraints = [constraint(first) for first in draw.sample(range(len(secret)), len(secret))]
print(json.dumps({"password": password, "near_miss": near_miss, "constraints": constraints}))
