"""Any line from a simulator is an answer or none, and an answer reads the same when written again."""

from spwlink.hdl.model import parse_answer

SEEDS: list[bytes] = [b"@spw 12 345 0 20000 1 255 256", b"# note @spw 0 0 4096 0\r", b"@console ok"]


def run_one(data: bytes) -> None:
    if answer := parse_answer(data):
        numbers = (*divmod(answer.now_ns, 1000), answer.queued, answer.pace_ps, *answer.symbols)
        assert parse_answer(f"@spw {' '.join(map(str, numbers))}".encode()) == answer
