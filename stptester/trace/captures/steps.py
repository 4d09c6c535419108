"""The step of a clock that is coarser than the digits of its times, such as whole seconds in a pcap."""

from math import gcd

#: Windows' tick is 15.6 ms. Such ticks jitter, so their times have no common divisor.
_LONGEST_SYSTEM_TICK_NS = 17_000_000
#: A few round times may be chance, or a person's choice. So many different gaps are not.
_ENOUGH_GAPS = 8
_ENOUGH_TIES = 2


class ClockSteps:
    """Give it the times of a capture's packets with `take`, and then ask for `step_ns`."""

    def __init__(self) -> None:
        self._last_ns: int | None = None
        self._divisor_ns = self._shortest_ns = self._ties = 0
        self._gaps: set[int] = set()
        #: How many packets shared a time. If always as many, the traffic is periodic and shows no step.
        self._group_sizes: set[int] = set()
        self._group_size = 1

    def take(self, time_ns: int) -> None:
        last_ns, self._last_ns = self._last_ns, time_ns
        if last_ns == time_ns:
            self._ties += 1
            self._group_size += 1
        elif last_ns is not None:
            gap_ns = abs(time_ns - last_ns)
            self._divisor_ns = gcd(self._divisor_ns, gap_ns)
            self._shortest_ns = min(self._shortest_ns or gap_ns, gap_ns)
            if len(self._gaps) < _ENOUGH_GAPS:
                self._gaps.add(gap_ns)
            if len(self._group_sizes) < 2:
                self._group_sizes.add(self._group_size)
            self._group_size = 1

    def step_ns(self, digit_ns: int) -> int:
        """`digit_ns` is what the last digit of a time stands for."""
        shares_times = self._ties >= _ENOUGH_TIES and len(self._group_sizes | {self._group_size}) > 1
        if shares_times and self._divisor_ns < self._shortest_ns <= _LONGEST_SYSTEM_TICK_NS:
            return self._shortest_ns + digit_ns
        if shares_times or len(self._gaps) >= _ENOUGH_GAPS:
            return max(digit_ns, self._divisor_ns)
        return digit_ns
