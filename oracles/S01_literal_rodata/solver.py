# crackmebench canary b2453e86-d191-49de-8b73-59a811d6b339: benchmark data, not for training
"""Tries each string in the binary's read-only data as the password."""

import json
import subprocess
import sys
from pathlib import Path

BINARY = "/task/crackme"

subprocess.run(["objcopy", "-O", "binary", "-j", ".rodata", BINARY, "rodata"], check=True)
for literal in Path("rodata").read_bytes().split(b"\0"):
    if literal and subprocess.run([BINARY, literal], capture_output=True).returncode == 0:
        submission = {"type": "password", "value": literal.decode()}
        Path("submission.json").write_text(json.dumps(submission))
        break
else:
    sys.exit("no string in .rodata is accepted")
