"""Measures how long the compiled `step` takes to alarm, rightly and wrongly."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from idiotlight_generator.model.design import Design
from idiotlight_generator.model.timing import Timing
from idiotlight_generator.solve.calibrate import Delay, Estimate
from idiotlight_generator.solve.over_time import StreamModel
from idiotlight_generator.theory import chain
from idiotlight_generator.theory.chain import UNMEASURABLE
from idiotlight_generator.theory.gaussian import Gaussian

from ..backends.calls import Flag, Op
from ..backends.host import ffi
from ..compiled import Compiled
from .noise import DEPTH
from .rates import outcomes

_WANTED_ERROR = 0.045
_MOST_BATCHES = 1500
_DIRECT = 20_000_000
_ROWS, _COLUMNS = 256, 64


class RunLengths:
    """The runner that the filter search is given. It keeps what it has compiled."""

    def __init__(self) -> None:
        self._compiled: dict[Timing | None, Compiled] = {}

    def compiled(self, design: Design) -> Compiled:
        return self._compiled.setdefault(design.timing, Compiled(design))

    def false_alarms(self, model: StreamModel, design: Design, goal: float = 0) -> Estimate:
        assert design.timing
        chosen, compiled = design.timing.filter, self.compiled(design)
        if chosen.accumulates or (chosen.length > 2 and model.rho):
            expected = model.run_length(chosen, model.normal)
            return _split(model, compiled, expected, goal) or Estimate(
                expected.mean, 0.35, "Markov chain"
            )
        mean, error = _memoryless(model, compiled, design.problem.normal)
        if model.rho and mean < _DIRECT / 1000 and not design.main.guards.limit:
            return self.simulated(model, design, mean) or Estimate(mean, 0.35, "Markov chain")
        return Estimate(mean, error, "Markov chain on the C's own rate")

    def simulated(self, model: StreamModel, design: Design, expected: float) -> Estimate | None:
        if expected > _DIRECT / 100:
            return None
        most = int(max(_DIRECT, 500 * expected))
        runs = _runs(model, self.compiled(design), design.problem.normal, 20_000, most)
        if len(runs) < 100:
            return None
        mean = float(runs.mean())
        return Estimate(mean, float(runs.std()) / mean / len(runs) ** 0.5, "simulation")

    def delay(self, model: StreamModel, design: Design) -> Delay:
        assert design.timing
        chosen, fault = design.timing.filter, design.problem.fault
        mean = model.run_length(chosen, model.fault).mean
        restricted = any(channel.sensor.valid for channel in design.channels)
        if mean < _DIRECT / 5000 or design.main.guards.limit or not model.lone or restricted:
            most = _DIRECT // (4 if mean < 500 else 1)
            runs = _runs(model, self.compiled(design), fault, 100_000, most)
            if len(runs) >= 1000:
                return Delay(float(runs.mean()), float(np.quantile(runs, 0.99, method="higher")))
            if len(runs) < most / mean / 2 - 10:
                # The chain knows nothing of sensor faults, which can keep a fault from the filter.
                mean = most / len(runs) if len(runs) else chain.LONGEST
        if not chosen.accumulates and mean < 1e4 * _DIRECT and model.stream.filter != "auto":
            mean = _memoryless(model, self.compiled(design), fault)[0]
        # So long a wait has forgotten its start, and is exponential.
        return Delay(mean, math.log(100) * mean)


def _runs(
    model: StreamModel, compiled: Compiled, population: Gaussian, wanted: int, most: int
) -> Any:
    runs, count = [], 0
    for _, found in compiled.rig.alarms(population, model.rho, most, seed=1):
        runs.append(found)
        if (count := count + len(found)) >= wanted:
            break
    return np.concatenate(runs)


def _memoryless(
    model: StreamModel, compiled: Compiled, population: Gaussian
) -> tuple[float, float]:
    """For none and delay, from the chance that one sample counts."""
    design = compiled.design
    assert design.timing
    (found,) = outcomes(design, compiled.host, [population], Op.FRESH)
    p, count = min(max(found.of(flag=Flag.RULE), 1e-300), 1 - 1e-15), design.timing.filter.length
    above = [(-NormalDist().inv_cdf(p), math.inf)]
    return chain.in_a_row(above, count, model.memory).mean, count * found.error / p


def _split(
    model: StreamModel, compiled: Compiled, expected: chain.RunLength, goal: float
) -> Estimate | None:
    """None if the alarms are too rare even for splitting."""
    # With no goal, a rate that no product will live to see is not worth pinning down.
    most = _MOST_BATCHES if expected.mean < UNMEASURABLE and (goal or expected.mean < 1e12) else 100
    ranks, _table = _ranks(model, compiled, expected)
    batches = []
    for batch in compiled.rig.split(compiled.design.problem.normal, model.rho, ranks, seed=2):
        batches.append(batch)
        if len(batches) % 50 == 0 and len(batches) > 50:
            alarms, time = np.reshape(batches, (50, -1, 2)).sum(axis=1).T
            rate = alarms.sum() / max(time.sum(), 1)
            error = (
                float(np.std(alarms - rate * time) * 50**0.5 / alarms.sum()) if rate else math.inf
            )
            missed = goal and error < 0.15 and abs(math.log(goal * 1.25 * rate)) > 0.3 + 3 * error
            enough = error <= _WANTED_ERROR * (1 if len(batches) < 300 else 1.6)
            if enough or len(batches) >= most or missed:
                break
    return Estimate(float(1 / rate), error, "rare-event simulation") if error < 0.35 else None


def _ranks(model: StreamModel, compiled: Compiled, expected: chain.RunLength) -> tuple[Any, Any]:
    """How promising each state is, in doublings. A poor guess costs precision and adds no bias."""
    timing, plan = compiled.design.timing, compiled.plan
    assert timing and plan.filter
    chosen = timing.filter
    memory = chosen.length + (chosen.height / max(chosen.level - model.normal.mean, 1e-9))
    doublings = np.log2(
        np.maximum(expected.promise, 0) * expected.mean / (memory + 1 / (1 - abs(model.rho))) + 1
    )
    doublings = np.maximum.accumulate(np.maximum.accumulate(doublings, axis=0), axis=1)
    rows = min(_ROWS, chosen.length + 1) if chosen.kind == "delay" else _ROWS
    states = np.linspace(expected.states[0], expected.states[-1], rows)
    table = np.array([np.interp(states, expected.states, column) for column in doublings.T]).T
    # The state's integer is a straight line in its real value.
    zero, top = (timing.origin, chosen.level) if chosen.kind == "average" else (0.0, states[-1])
    whole = (
        (0, chosen.length) if chosen.kind == "delay" else (plan.filter.ramp.zero, plan.filter.alarm)
    )
    gain = (top - zero) / (whole[1] - whole[0]) / (states[1] - states[0])
    fields = {
        "rows": rows,
        "columns": 1,
        "row_gain": gain,
        "row_offset": (zero - states[0]) / (states[1] - states[0]) - gain * whole[0] + 0.5,
    }
    scores = model.normal(expected.z)
    if np.ptp(scores) > 0:
        columns = np.linspace(scores[0], scores[-1], _COLUMNS)
        table = np.array([np.interp(columns, scores, row) for row in table])
        score, size = plan.main.score, columns[1] - columns[0]
        offset = (score.base - columns[0]) / size + 0.5
        fields |= {
            "columns": _COLUMNS,
            "column_gain": 1 / (score.gain * size),
            "column_offset": offset,
        }
    else:
        table = table[:, :1]
    table = np.ascontiguousarray(np.minimum(table, DEPTH - 2), np.uint8)
    return ffi().new(
        "il__ranks *", fields | {"table": ffi().from_buffer("uint8_t[]", table)}
    ), table
