"""What the lamp does as one watched signal is moved away from healthy, a stop at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.model.alarm import Rule
from idiotlight_generator.model.derived import Source
from idiotlight_generator.model.derived.source import Readings
from idiotlight_generator.solve.runner import Answers, Integers

from .rig import LONGEST, Fault
from .stated import horizon_of
from .whole import Tester

_STOPS_A_SIDE, _FARTHER = 20, 2
"""They go so many times as far as the least that surely trips the rule."""
_SAMPLES = 4_000_000
"""For all the stops of one signal."""


@dataclass(frozen=True, eq=False)
class Sweep:
    source: Source
    amounts: Floats
    """Added to healthy readings. The middle one is 0."""
    samples: Integers
    """Until each first showed its highest level."""
    answers: Answers
    """When it last did."""


def sweeps(tester: Tester) -> Iterator[Sweep]:
    """One for each thing that a rule of the table watches."""
    reaches = dict[str, tuple[Rule, float]]()
    rules = {rule.name: rule for rule in tester.alarm.rules}
    for row in tester.trial.responses:
        for amount in row.amounts if row.kind != "drift" else ():
            rule, source = rules[row.rule], tester.alarm.sources[amount.name]
            reach = amount.value
            if row.kind in ("above", "below", "at"):
                readings, _ = tester.rig(rule).tracks[0].stretch(0, tester.alarm.settling + 1000)
                reach -= float(source.level(readings).mean())
            if reach and row.showing.share == 1:
                reaches.setdefault(amount.name, (rule, abs(reach)))
    for name, (rule, reach) in reaches.items():
        yield _sweep(tester, rule, tester.alarm.sources[name], _FARTHER * reach)


def _sweep(tester: Tester, rule: Rule, source: Source, reach: float) -> Sweep:
    rig, amounts = tester.rig(rule), np.linspace(-reach, reach, 2 * _STOPS_A_SIDE + 1)
    place = max(rig.places(_STOPS_A_SIDE), key=lambda place: place.room)
    horizon = max(map(horizon_of, tester.alarm.checks))
    length = int(min(horizon, place.room, LONGEST, _SAMPLES // len(amounts)))
    samples, rows = [], []
    for amount in amounts:

        def add(readings: Readings, amount: float = amount) -> None:
            source.push(readings, np.full(length, amount))

        answers = rig.run(place, Fault(add), length).tapped.answers
        highest = np.flatnonzero(answers.level == answers.level.max())
        samples.append(highest[0] + 1)
        rows.append([column[highest[-1]] for column in vars(answers).values()])
    return Sweep(
        source, amounts, np.array(samples), Answers(*map(np.array, zip(*rows, strict=True)))
    )
