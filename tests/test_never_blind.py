"""Every promise of a solved rule, on random plants; and the trial that each build runs."""

from dataclasses import replace

import numpy as np
import pytest

import idiotlight
from equipment import HOT_END
from idiotlight import GoalError
from idiotlight.commands.building import built
from idiotlight.commands.making import Made
from idiotlight_sim.compiled import Compiled
from problems import alarm_of
from sweep_plants import judged
from test_directions import directed, wandering

pytestmark = pytest.mark.slow
MOTOR_IN_CHANGING_AIR = 41
"""There a product of current and air can stand in for a lag that the air does not have."""


@pytest.mark.parametrize("seed", [*range(8), MOTOR_IN_CHANGING_AIR])
def test_a_random_plant(seed, tmp_path):
    assert judged(seed, tmp_path) == []


def with_checks(made, change):
    """The same alarm, with its first rule's checks altered."""
    first, *others = made.alarm.rules
    rules = (replace(first, checks=tuple(change(list(first.checks)))), *others)
    return Made(
        made.spec, Compiled(replace(made.alarm, rules=rules)), made.solved, made.logged, made.curves
    )


def test_a_build_that_is_blind_to_a_drift_is_refused(tmp_path):
    made = alarm_of(HOT_END)
    assert made.trial.breach is None
    blind = with_checks(made, lambda checks: [c for c in checks if not c.name.endswith("_slow")])
    with pytest.raises(GoalError, match="not_heating misses a slow drift"):
        built(blind, tmp_path, check=False, agent=False, self_test=False, depfile=None)
    assert not list(tmp_path.iterdir())


def test_a_build_that_is_slow_on_a_gross_fault_is_refused(tmp_path):
    healthy = wandering(np.random.default_rng(0), 20_000, 0.5)
    made = alarm_of(directed(tmp_path, healthy, fault="high"))
    assert made.shortfall is None
    assert "takes over 3 samples" in with_checks(made, lambda checks: checks[1:]).shortfall


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_sum_goes_out_soon_and_still_follows_its_float_twin(seed, tmp_path):
    rng = np.random.default_rng(seed)
    spec = directed(tmp_path, wandering(rng, 100_000, 0.97), "1/1e6 samples", fault={"shift": 4})
    device, took, out = idiotlight.load(spec), [], []
    for _ in range(30):
        device.reset()
        lit = device.run(wandering(rng, 4000, 0.97) + 4 * (np.arange(4000) < 2000)).level == 3
        took.append(lit.argmax())
        out.append(lit[2000:].argmin())
        assert lit[took[-1] : 2000].mean() > 0.95
    assert 0 < np.mean(out) < np.mean(took)
    assert idiotlight.verify(spec).passed
