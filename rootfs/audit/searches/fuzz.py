"""Mutates answers, and keeps those that reach new code.

A copy of the program has a breakpoint at each branch that no answer has taken yet. So nearly all
runs are at full speed, and only one that hits a breakpoint is traced.
"""

import itertools
import os
import random
import re
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile  # type: ignore[import-not-found]

from .target import Target

BREAKPOINT = 0xCC
COPY = Path("instrumented")


def branch_offsets(program: Path) -> tuple[dict[int, int], int]:
    """The place in the file of each branch's two ways, by address; and where the code starts."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", program])
    branches = re.findall(rb"\tj(?!mp)\w+ +(?:0x)?([0-9a-f]+).*\n +([0-9a-f]+):", listing)
    addresses = {int(address, 16) for branch in branches for address in branch}
    with program.open("rb") as file:
        loads = [it.header for it in ELFFile(file).iter_segments("PT_LOAD") if it["p_flags"] & 1]
    offsets = {
        address: address - load.p_vaddr + load.p_offset
        for load in loads
        for address in addresses
        if 0 <= address - load.p_vaddr < load.p_filesz
    }
    return offsets, loads[0].p_vaddr


def mutate(draw: random.Random, answer: bytes, other: bytes, alphabet: bytes) -> bytes:
    changed = bytearray(answer)
    for _ in range(draw.choice([1, 1, 1, 2, 4, 16])):
        at = draw.randrange(len(changed))
        span = draw.randint(1, 8)
        match draw.randrange(10):
            case 0:
                changed[at:at] = draw.choices(alphabet, k=span)
            case 1:
                changed = changed[:at] + changed[at + span :] or changed
            case 2:
                changed[at : at + span] = other[at : at + span] or other[:1]
            case 3:
                changed[at:] = [draw.choice(alphabet)] * (len(changed) - at)
            case _:
                changed[at] = draw.choice(alphabet)
    return bytes(changed)


def sweep(corpus: list[bytes], target: Target) -> Iterator[bytes]:
    """Goes once from left to right, and fills the rest of the newest answer with each byte in turn.

    Mutation alone needs thousands of runs for each byte that is compared on its own.
    """
    for place in range(target.length):
        known = len(corpus)
        for byte in target.alphabet:
            yield corpus[-1][:place].ljust(target.length, bytes([byte]))
            if len(corpus) > known:
                break


def guesses(corpus: list[bytes], target: Target) -> Iterator[bytes]:
    """The sweep's and mutations in turn. The caller adds to `corpus` meanwhile."""
    draw = random.Random(0)
    swept = sweep(corpus, target)
    while True:
        yield from itertools.islice(swept, 1)
        parent = corpus[-1] if draw.random() < 0.7 else draw.choice(corpus)
        yield mutate(draw, parent, draw.choice(corpus), target.alphabet)


def search(target: Target) -> None:
    program = Path(os.fsdecode(target.argv[0]))
    original = program.read_bytes()
    unseen, first_address = branch_offsets(program)
    total = len(unseen)

    def learn(answer: bytes) -> None:
        # A branch may lead into the middle of a block, so the blocks' own addresses would not do.
        for distance in target.reached(answer):
            unseen.pop(first_address + distance, None)
        copy = bytearray(original)
        for offset in unseen.values():
            copy[offset] = BREAKPOINT
        COPY.write_bytes(copy)
        COPY.chmod(0o755)
        target.progress = f", which reached {total - len(unseen)} of {total} branches"

    corpus = [target.filler]
    learn(target.filler)
    for answer in guesses(corpus, target):
        ran = target.run(answer, bytes(COPY.resolve()))
        # Go catches the signal, and names it.
        if ran.returncode != -signal.SIGTRAP and b"SIGTRAP" not in ran.stderr:
            target.notice(answer, ran)
            continue
        before = len(unseen)
        learn(answer)
        corpus += [answer] if len(unseen) < before else []
