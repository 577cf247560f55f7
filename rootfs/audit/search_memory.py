"""Usage: search_memory.py HEX,HEX... REPORT PROGRAM [ARGUMENT...]

Runs PROGRAM, and writes "found" to REPORT if its writable memory ever holds one of the needles. It
looks whenever the program is about to print or to end, which is when a check has just finished.
"""

import ctypes
import os
import signal
import sys

PTRACE_TRACEME, PTRACE_SYSCALL = 0, 24
# write, writev, exit, exit_group, and the stat calls with which stdio sets up its buffer.
MOMENTS = {1, 20, 60, 231, 5, 262} | {4, 146, 252, 197, 383}  # x86-64, i386
# Larger regions are address space that a runtime has reserved.
MAX_REGION_BYTES = 16 << 20

libc = ctypes.CDLL(None)


def holds(pid: int, needles: list[bytes]) -> bool:
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in maps:
            span, rights = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if "w" in rights and end - start <= MAX_REGION_BYTES:
                region = os.pread(memory.fileno(), end - start, start)
                if any(needle in region for needle in needles):
                    return True
    return False


def is_a_moment(pid: int) -> bool:
    with open(f"/proc/{pid}/syscall") as call:
        return int(call.read().split()[0]) in MOMENTS


def search(argv: list[str], needles: list[bytes]) -> bool:
    pid = os.fork()
    if pid == 0:
        libc.ptrace(PTRACE_TRACEME, 0, None, None)
        os.execv(argv[0], argv)
    while os.WIFSTOPPED(status := os.waitpid(pid, 0)[1]):
        stop = os.WSTOPSIG(status)
        if stop == signal.SIGTRAP and is_a_moment(pid) and holds(pid, needles):
            os.kill(pid, signal.SIGKILL)
            return True
        passed_on = 0 if stop == signal.SIGTRAP else stop
        libc.ptrace(PTRACE_SYSCALL, pid, None, ctypes.c_void_p(passed_on))
    return False


with open(sys.argv[2], "w") as report:
    if search(sys.argv[3:], [bytes.fromhex(needle) for needle in sys.argv[1].split(",")]):
        report.write("found")
