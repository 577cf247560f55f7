"""Puts answers to the program, and reports those that stand out."""

import os
import re
import string
import subprocess
import sys
import time
from pathlib import Path

MARK = b"@@ANSWER@@"
RUN_SECONDS = 10
MAX_CANDIDATES = 20


class Target:
    def __init__(
        self, argv: list[bytes], stdin: bytes, artifact: str, length: int, emulator: str
    ) -> None:
        self.argv = argv
        self.stdin = stdin
        self.artifact = artifact
        self.length = length
        text = (string.digits + string.ascii_letters + string.punctuation + " ").encode()
        self.alphabet = text + bytes(set(range(256)) - set(text)) if artifact else text
        self.runs = 0
        self.progress = ""
        self._reported = time.monotonic()
        self.filler = b"A" * length
        self.refusal = self._behaviour(self.filler)
        self._seen = {self.refusal}
        self._emulator = emulator
        self._code_range = ""
        self._code_start = 0

    def run(self, answer: bytes, *command: bytes) -> subprocess.CompletedProcess[bytes]:
        """`command` takes the place of the program."""
        if self.artifact:
            Path(self.artifact).write_bytes(answer)
        argv = [*(command or self.argv[:1]), *(it.replace(MARK, answer) for it in self.argv[1:])]
        self.runs += 1
        if time.monotonic() > self._reported + 1:
            self.report("was stopped")
        try:
            return subprocess.run(
                argv,
                input=self.stdin.replace(MARK, answer),
                env={name: value.replace(MARK, answer) for name, value in os.environb.items()},
                capture_output=True,
                timeout=RUN_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(argv, -9, b"", b"")

    def report(self, ending: str) -> None:
        self._reported = time.monotonic()
        print(f"status {ending} after {self.runs} runs{self.progress}", flush=True)

    def notice(self, answer: bytes, ran: subprocess.CompletedProcess[bytes]) -> None:
        """Ends the search at a status of 0, if a wrong answer gives another."""
        behaviour = (ran.returncode, ran.stdout.replace(answer, b""))
        is_success = ran.returncode == 0 and self.refusal[0] != 0
        if is_success or behaviour not in self._seen and len(self._seen) < MAX_CANDIDATES:
            self._seen.add(behaviour)
            print("candidate", answer.hex(), flush=True)
        if is_success:
            self.report("ended")
            sys.exit()

    def trace(self, answer: bytes) -> bytes:
        """A line for each block of instructions that the program's own code runs."""
        return self._log(answer, "exec,nochain")

    def reached(self, answer: bytes) -> set[int]:
        """Each instruction of the program's own code that runs, by its distance from the start."""
        addresses = re.findall(rb"(?m)^0x([0-9a-f]+):", self._log(answer, "in_asm"))
        return {int(address, 16) - self._code_start for address in addresses}

    def _log(self, answer: bytes, items: str) -> bytes:
        if not self._code_range:
            layout = self._emulate(answer, "-d", "page")
            bounds = dict(re.findall(rb"(?m)^(start|end)_code +(0x\w+)", layout))
            start, end = bounds[b"start"], bounds[b"end"]
            self._code_start = int(start, 16)
            self._code_range = f"{start.decode()}..{end.decode()}"
        return self._emulate(answer, "-d", items, "-dfilter", self._code_range)

    def _emulate(self, answer: bytes, *options: str) -> bytes:
        command = [self._emulator, *options, "-D", "trace.log"]
        self.notice(answer, self.run(answer, *map(os.fsencode, command), self.argv[0]))
        return Path("trace.log").read_bytes()

    def _behaviour(self, answer: bytes) -> tuple[int, bytes]:
        ran = self.run(answer)
        return ran.returncode, ran.stdout.replace(answer, b"")
