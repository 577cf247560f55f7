"""Prints `python:NAME VERSION` for every distribution that Python would import."""

import re
from importlib.metadata import distributions

versions: dict[str, str] = {}
for distribution in distributions():
    versions.setdefault(re.sub(r"[-_.]+", "-", distribution.name).lower(), distribution.version)
for name, version in versions.items():
    print(f"python:{name} {version}")
