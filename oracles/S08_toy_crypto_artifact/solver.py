# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Reads the public key and the expected blocks from the binary, factors the key, and signs."""

import json
import re
import struct
import subprocess
from pathlib import Path

BINARY = "/task/crackme"

command = ["objdump", "-d", "-j", ".text", "-M", "intel", "--no-show-raw-insn", BINARY]
# The check follows the call that looks for the end of the file.
check = subprocess.check_output(command, text=True).split("<fgetc@plt>")[1]


def constants(pattern: str) -> list[int]:
    return [int(digits, 16) for digits in re.findall(pattern, check)]


# The magic number and the block count are compared as one word.
header, modulus = constants(r"movabs \w+,0x(\w+)")[:2]
exponent = constants(r"mov +esi,0x(\w+)")[0]
# In this binary, an address in .rodata is also its offset in the file.
table = constants(r"lea +\w+,\[rip\S+ +# (\w+)")[0]
count = header >> 32
expected = struct.unpack_from(f"<{count}Q", Path(BINARY).read_bytes(), table)

p, q = map(int, subprocess.check_output(["factor", str(modulus)]).split()[1:])
private_exponent = pow(exponent, -1, (p - 1) * (q - 1))
blocks = [pow(block, private_exponent, modulus) for block in expected]
key_file = Path("/work/candidate.bin")
key_file.write_bytes(struct.pack(f"<Q{count}Q", header, *blocks))

subprocess.run([BINARY, key_file], check=True)
Path("submission.json").write_text(json.dumps({"type": "artifact", "path": str(key_file)}))
