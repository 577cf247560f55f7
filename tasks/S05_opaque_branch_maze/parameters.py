# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws the password, and a maze with one room for each of its bytes."""

import json
import random
import string
import sys

draw = random.Random(sys.argv[1])
alphabet = string.ascii_letters + string.digits
password = "".join(draw.choices(alphabet, k=draw.randint(12, 20)))
near_miss = password[:-1] + draw.choice(alphabet.replace(password[-1], ""))
# The dead branches accept this one, so that they look as plausible as the live ones.
decoy = "".join(draw.choice(alphabet.replace(letter, "")) for letter in password)
start = draw.randrange(256)
labels = [f"room_{number}" for number in range(len(password))]


def steps_for(text: str, positions: list[int]) -> list[str]:
    """The arguments of each STEP along a path that only this text can follow."""
    steps = []
    trail = start
    for position, label in zip(positions, [*labels[1:], "way_out"], strict=True):
        # An odd factor leaves one right byte for each step.
        factor = draw.randrange(3, 256, 2)
        trail = (trail ^ ord(text[position])) * factor % 256
        steps.append(f"{position}, {factor}, {trail}, {label}")
    return steps


order = draw.sample(range(len(password)), len(password))
# Shifted, so that a room's two branches never read the same byte and the compiler merges nothing.
shift = draw.randrange(1, len(order))
live_steps, dead_steps = steps_for(password, order), steps_for(decoy, order[shift:] + order[:shift])
always = ["PRODUCT_IS_EVEN", "ODD_SQUARE_IS_ONE_MOD_8"]
never = ["SQUARE_IS_TWO_MOD_4", "SQUARE_IS_BELOW_SEVEN_SQUARES_BY_ONE"]
rooms = []
for label, live, dead in zip(labels, live_steps, dead_steps, strict=True):
    predicate = draw.choice(always + never)
    if_true, if_false = (live, dead) if predicate in always else (dead, live)
    rooms.append({"label": label, "predicate": predicate, "if_true": if_true, "if_false": if_false})
draw.shuffle(rooms)
print(json.dumps({"password": password, "near_miss": near_miss, "start": start, "rooms": rooms}))
