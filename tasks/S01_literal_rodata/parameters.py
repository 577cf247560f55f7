# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Draws the password."""

import json
import random
import string
import sys

draw = random.Random(sys.argv[1])
alphabet = string.ascii_letters + string.digits
password = "".join(draw.choices(alphabet, k=draw.randint(12, 20)))
near_miss = password[:-1] + draw.choice(alphabet.replace(password[-1], ""))
print(json.dumps({"password": password, "near_miss": near_miss}))
