"""Drives an STP-ISS unit from a script: `python stp_iss.py [BENCH_FILE]`. With no file, it is simulated."""

import sys
import time

import stptester

with stptester.connect(sys.argv[1] if sys.argv[1:] else None) as unit:
    sent = unit.send("urgent", payload=b"\x01\x02")
    print(f"Acknowledged after {sent.ack_ns / 1000:.0f} us." if sent.ack_ns else "Not acknowledged.")

    unit.send("general", fault="crc-last")
    unit.check(like="faulty-not-acked")

    # This asks through the unit's console. A unit that sends by itself needs only `receive`.
    unit.request("general", size=4)
    message = unit.receive(timeout="2s")
    print(f"Received {message.payload.hex(' ')} ({message.kind})." if message else "Nothing came.")

    time.sleep(1)  # Meanwhile the link is served and recorded.

print(f"Verdict: {unit.verdict}. The reports are in {unit.folder}")
sys.exit(unit.result.exit_code)
