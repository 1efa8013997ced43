import itertools

from tests.support.interrupts import interrupt_at


def test_an_interrupt_lands_at_each_point_of_stokers_code_and_nowhere_else():
    scope = {"__name__": "stoker.example"}
    exec("def fill(found):\n    found.add(1)\n    found.add(2)", scope)
    seen = []
    for point in itertools.count():
        found = set()
        with interrupt_at(point) as probe:
            sorted([2, 1])
            scope["fill"](found)
        seen.append((found, probe.escaped))
        if not probe.fired:
            break
    assert seen == [(set(), True), ({1}, True), ({1, 2}, True), ({1, 2}, False)]
