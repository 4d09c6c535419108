"""Unpacks conda-forge's Python for Windows into the folder given."""

import asyncio
import os
import sys

import rattler


async def install(folder: str) -> None:
    packages = await rattler.solve(["conda-forge"], ["python=3.11"], platforms=["win-64", "noarch"])
    await rattler.install(packages, folder, platform=rattler.Platform("win-64"), show_progress=False)


asyncio.run(install(sys.argv[1]))
# rattler's threads are still running, and can crash Python while it shuts down.
os._exit(0)
