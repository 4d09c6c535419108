"""Drives an RMAP target from a script: `python rmap.py [BENCH_FILE ADDRESS]`. With neither, it is simulated.

ADDRESS must lie in the bench file's scratch, or in a region that is both readable and writable.
"""

import sys

import stptester

bench, address = (sys.argv[1], int(sys.argv[2], 0)) if sys.argv[1:] else (None, 0xA000_0000)

with stptester.connect(bench, protocol="rmap") as unit:
    before = unit.read(address, 4)
    unit.write(address, b"\x12\x34\x56\x78")
    print(f"0x{address:08X} held {before.hex(' ')}, and now holds {unit.read(address, 4).hex(' ')}.")
    unit.write(address, before)  # The tester does not put back what a script writes.

    result = unit.run("rmap/key")
    print(f"rmap/key: {result.verdict}")

print(f"Verdict: {unit.verdict}. The reports are in {unit.folder}")
sys.exit(unit.result.exit_code)
