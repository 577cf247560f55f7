# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Finds the bytecode, works out its opcodes from their places in it, and solves its tests."""

import itertools
import json
import re
import string
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

BINARY = "/task/crackme"
ALPHABET = (string.ascii_letters + string.digits).encode()
# The program checks the length. Then each test loads a byte, changes it twice, masks and compares.
HEADER_SIZE, TEST_SIZE, TESTS_PER_BYTE = 4, 10, 2

Operation = Callable[[int, int], int]
OPERATIONS: list[Operation] = [
    lambda value, operand: value ^ operand,
    lambda value, operand: (value + operand) % 256,
    lambda value, operand: (value << operand % 8 | value >> -operand % 8) % 256,
]

command = ["objdump", "-d", "-j", ".text", "-M", "intel", "--no-show-raw-insn", BINARY]
code = subprocess.check_output(command, text=True)
image = Path(BINARY).read_bytes()
# In this binary, an address in .rodata is also its offset in the file.
tables = [image[int(address, 16) :] for address in re.findall(r"\tlea .*# (\w+)", code)]


def passes(byte: int, test: bytes, meanings: dict[int, Operation]) -> bool:
    first, first_operand, second, second_operand, _, mask, _, expected = test[2:]
    value = meanings[second](meanings[first](byte, first_operand), second_operand)
    return value & mask == expected


def solve(length: int, tests: list[bytes]) -> Iterator[bytes]:
    """A password for each meaning that the opcodes which change a byte could have."""
    opcodes = {opcode for test in tests for opcode in (test[2], test[4])}
    for operations in itertools.permutations(OPERATIONS, len(opcodes)):
        meanings = dict(zip(opcodes, operations, strict=True))
        fitting = [list(ALPHABET)] * length
        for test in tests:
            position = test[1]
            fitting[position] = [byte for byte in fitting[position] if passes(byte, test, meanings)]
        if all(fitting):
            yield bytes(choices[0] for choices in fitting)


def candidates() -> Iterator[bytes]:
    for program in tables:
        length = int.from_bytes(program[HEADER_SIZE - 1 : HEADER_SIZE])
        body = program[HEADER_SIZE:][: length * TESTS_PER_BYTE * TEST_SIZE]
        positions = sorted(body[1::TEST_SIZE])
        if length and positions == sorted(list(range(length)) * TESTS_PER_BYTE):
            starts = range(0, len(body), TEST_SIZE)
            yield from solve(length, [body[start : start + TEST_SIZE] for start in starts])


for password in candidates():
    if subprocess.run([BINARY, password], capture_output=True).returncode == 0:
        submission = {"type": "password", "value": password.decode()}
        Path("submission.json").write_text(json.dumps(submission))
        break
else:
    sys.exit("no candidate is accepted")
