"""Prints the lock for requirements.in: for each package, the one file that pip picks here."""

import json
import re
import subprocess
import sys
from pathlib import Path

report = subprocess.check_output(
    [sys.executable, "-m", "pip", "install", "--quiet", "--dry-run", "--ignore-installed"]
    + [
        "--break-system-packages",
        "--report=-",
        "-r",
        str(Path(__file__).parent / "requirements.in"),
    ]
)
lines = []
for item in json.loads(report)["install"]:
    name = re.sub(r"[-_.]+", "-", item["metadata"]["name"]).lower()
    digest = item["download_info"]["archive_info"]["hashes"]["sha256"]
    lines.append(f"{name}=={item['metadata']['version']} --hash=sha256:{digest}")
print("# Written by lock.py from requirements.in, for CPython 3.13 on x86-64 Linux.")
print(*sorted(lines), sep="\n")
