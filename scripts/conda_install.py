"""Usage: conda_install.py FOLDER PACKAGE

Installs PACKAGE from conda-forge into FOLDER, for test tools that Debian 12 lacks.
"""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(folder: str, package: str) -> None:
    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=os.path.abspath(folder), show_progress=False)


asyncio.run(main(*sys.argv[1:]))
