# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws the password, the numbers of the opcodes, and a program that checks the password."""

import json
import random
import string
import sys

draw = random.Random(sys.argv[1])
alphabet = string.ascii_letters + string.digits
password = "".join(draw.choices(alphabet, k=draw.randint(12, 20)))
near_miss = password[:-1] + draw.choice(alphabet.replace(password[-1], ""))
names = ["LENGTH", "LOAD", "XOR", "ADD", "ROTATE", "MASK", "EXPECT", "ACCEPT"]
draw.shuffle(names)


def masked_test(position: int, mask: int) -> str:
    """Instructions that check some bits of one scrambled byte."""
    byte = ord(password[position])
    instructions = [f"LOAD, {position}"]
    for name, operand in scramblers[position]:
        if name == "XOR":
            byte ^= operand
        elif name == "ADD":
            byte = (byte + operand) % 256
        else:
            byte = (byte << operand | byte >> (8 - operand)) % 256
        instructions.append(f"{name}, {operand}")
    return ", ".join([*instructions, f"MASK, {mask}", f"EXPECT, {byte & mask}"])


def scrambler() -> list[tuple[str, int]]:
    limits = {"XOR": 256, "ADD": 256, "ROTATE": 8}
    return [(name, draw.randrange(1, limits[name])) for name in draw.sample(list(limits), 2)]


scramblers = [scrambler() for _ in password]
tests = []
for position in range(len(password)):
    # Two tests share a scrambler and cover all eight bits, which leaves one right byte.
    mask = sum(1 << bit for bit in draw.sample(range(8), 4))
    tests += [masked_test(position, mask), masked_test(position, mask ^ 255)]
draw.shuffle(tests)

values = {
    "password": password,
    "near_miss": near_miss,
    "opcodes": names,
    "program": [f"LENGTH, 0, EXPECT, {len(password)}", *tests, "ACCEPT, 0"],
}
print(json.dumps(values))
