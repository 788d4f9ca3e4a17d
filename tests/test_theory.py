"""The optimum, against tabled figures and multiple-precision cases."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from pytest import approx
from scipy import integrate, special

import idiotlight
from idiotlight_generator.model.solution import Recipe
from idiotlight_generator.solve.strategies import solve
from idiotlight_generator.theory.gaussian import Gaussian, log_ratio
from idiotlight_generator.theory.tails import many_tails
from problems import SCREENING, lone, problem_of, random_spec, seeds

CASES = json.loads((Path(__file__).parent / "reference" / "cases.json").read_text())


def shown(text):
    """Equal to a figure, to the digits that it is given with."""
    digits, _, exponent = text.partition("e")
    return approx(
        float(text), abs=0.51 * 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2])), rel=0
    )


def solution_of(spec, strategy, **overrides):
    problem = problem_of(spec, overrides)
    return problem, solve(problem, Recipe(strategy, tuple(range(len(problem.signals)))))


def optimum_cost(spec, strategy, **overrides):
    problem, solution = solution_of(spec, strategy, **overrides)
    asked = solution.triage.second_tests(problem.prior) if solution.triage else 1
    return problem.stakes.expected(*solution.optimum_rates, problem.fees(asked))


TABLE = {
    1e7: {
        "x": ("53.16264428 182.23914144", "212.5174711", "0.0128420001", "0.3644192905"),
        "y": ("50.14076206 132.87390069", "139.0279786", "0.003270248", "0.04716514"),
        "linear": ("50.41636667", "119.2592391", "0.001649", "0.01771"),
        "quadratic": ("2.535738979", "119.1127139", "0.0016339604", "0.0175334311"),
        "triage": (
            "45.28721356 85.99201362 152.97506 187.02059",
            "46.8777766",
            "0.0013162719",
            "0.0449106020",
        ),
    },
    1e8: {
        "x": ("48.14582339 187.25596232", "813.9149524", "0.08369360", "0.09796388"),
        "y": ("47.72816331 135.28649945", "211.6842729", "0.01205361", "0.01186652"),
        "linear": ("48.21858801", "144.5373525", "0.004962", "0.003936"),
        "quadratic": ("0.224104051", "144.0235316", "0.0049185438", "0.0038618109"),
        "triage": ("40.74896207 85.10813112", "99.5970374", "0.0046063676", "0.0069105722"),
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("miss", TABLE)
def test_every_row_of_the_screening_table(miss):
    results = idiotlight.compare(SCREENING, overrides={"cost.miss": miss})
    rows = {r.use[0] if r.strategy == "threshold" else r.strategy: r for r in results}
    assert list(rows) == ["triage", "quadratic", "linear", "y", "x"]
    for name, (thresholds, *figures) in TABLE[miss].items():
        optimum = rows[name].optimum
        found = [optimum.log_lr_threshold] if name == "quadratic" else optimum.thresholds
        assert found[: len(thresholds.split())] == [shown(t) for t in thresholds.split()]
        assert [optimum.cost, optimum.p_false_alarm, optimum.p_miss] == [shown(f) for f in figures]
        assert rows[name].shipped.cost == approx(optimum.cost, rel=1e-3)
    assert rows["linear"].optimum.weights == [shown("-0.88110598"), shown("1.88110598")]
    separations = [rows[name].optimum.d_prime for name in ("x", "y", "linear")]
    assert separations == [shown("2.67473607"), shown("4.48486623"), shown("5.10545256")]


def test_the_coefficients_of_the_screening_rule():
    form = solution_of(SCREENING, "quadratic")[1].boundary.form.substitute(np.zeros(2), np.eye(2))
    expected = "-0.0547584575 0.1506153092 -0.1102224693 -3.0509654976 5.5245093554 -85.5203886867"
    assert [form.a[0, 0], 2 * form.a[0, 1], form.a[1, 1], *form.b, form.c] == list(
        map(shown, expected.split())
    )


def test_triage_outcomes_and_the_worth_of_the_second_test():
    triage = solution_of(SCREENING, "triage")[1].triage
    assert triage.normal_outcomes == list(
        map(shown, ["0.81491044", "0.18377329", "0.00131627", "3.2139e-15"])
    )
    assert triage.fault_outcomes == list(
        map(shown, ["0.03343095", "0.01147965", "0.95508940", "2.4943e-9"])
    )
    quiet, alarm = triage.worth(np.array([45.0, 50, 85, 90]))
    assert [*quiet[:2], *alarm[2:]] == list(
        map(shown, ["-14.6348", "1016.1697", "26.9037", "-59.8186"])
    )


def test_a_free_second_test_is_always_taken():
    triage = solution_of(SCREENING, "triage", **{"sensor.y.fee": 0})[1].triage
    assert [region.action for region in triage.bands] == ["second_test"]
    assert sum(triage.normal_outcomes[2:]) == shown("0.0016339604")


def test_explain():
    likely = idiotlight.explain(SCREENING, {"x": 45, "y": 52})
    assert (likely.log10_lr, likely.posterior) == (shown("3.46264754"), shown("0.10399991"))
    assert likely.level == "ALARM"
    assert likely.cost_of_quiet == approx(1039999.1) and likely.cost_of_alarm == approx(14879.99)
    odd = idiotlight.explain(SCREENING, {"x": 40, "y": 70})
    assert (odd.density_fault, odd.density_normal) == (shown("6.277e-46"), shown("2.801e-34"))
    assert (odd.level, odd.reason) == ("WARNING", "IMPLAUSIBLE")


def test_a_threshold_that_someone_ships_is_judged_beside_the_optimum():
    spec = lone((0.85, 0.03), (0.59, 0.06), range=[0, 1.2], bits=24)
    result = idiotlight.solve(spec, overrides={"threshold": 0.75})
    assert result.shipped.p_miss == approx(0.003830381, rel=1e-5)
    assert result.shipped.p_false_alarm == approx(0.000429060, rel=1e-5)
    assert result.optimum.cost < result.shipped.cost


def test_outcomes_per_million():
    """A threshold at 0, with the means where they give rates of 0.002 and 0.05."""
    spec = lone((special.ndtri(0.002), 1), (-special.ndtri(0.05), 1), range=[-20, 20], bits=22)
    result = idiotlight.solve(spec, overrides={"threshold": 0})
    assert [round(outcome.joint * 1e6) for outcome in result.outcomes] == [950, 50, 1998, 997002]
    assert result.shipped.positive_predictive_value == approx(950 / 2948, rel=1e-4)


def test_a_narrow_fault_has_two_thresholds():
    spec = lone((20, 5), (25, 0.5), decision={"prior": 0.5, "cost": {"false_alarm": 1, "miss": 1}})
    assert idiotlight.solve(spec).optimum.thresholds == [shown("23.85970793"), shown("26.24130217")]


def case_spec(case, offset=0.0, scale=1.0):
    populations = {
        key: {
            "mean": np.array(case[key]["mean"]) * scale + offset,
            "covariance": np.array(case[key]["cov"]) * scale**2,
        }
        for key in ("normal", "fault")
    }
    ends = [offset - 100 * scale, offset + 200 * scale]
    sensors = [
        {"name": f"s{i}", "bits": 10, "range": ends} for i in range(len(case["normal"]["mean"]))
    ]
    sensors[-1]["fee"] = case.get("second_test_cost", 0)
    decision = {"strategy": case["strategy"], "prior": case["prior"], "cost": case["costs"]}
    return {"name": "hard", "sensor": sensors, "decision": decision, **populations}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_hard_cases(case):
    optimum, expected = idiotlight.solve(case_spec(case)).optimum, case["expected"]
    for key in ("cost", "p_false_alarm", "p_miss", "log_lr_threshold"):
        assert getattr(optimum, key) == approx(expected[key], rel=1e-9, abs=1e-300)
    if "regions" in expected:
        assert [band.action for band in optimum.regions] == [
            r["action"] for r in expected["regions"]
        ]
        assert optimum.thresholds == approx([r["hi"] for r in expected["regions"][:-1]], rel=1e-9)
        assert optimum.p_second_test == approx(expected["p_second_test"], rel=1e-9)
    elif case["strategy"] == "threshold":
        assert optimum.thresholds == approx(expected["thresholds"], rel=1e-12)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
@pytest.mark.parametrize(("offset", "scale"), [(2.0**30, 4.0), (0.0, 1e-9), (0.0, 1e9)])
def test_hard_cases_in_other_units(case, offset, scale):
    found = optimum_cost(case_spec(case, offset, scale), case["strategy"])
    # An offset rounds the stated means by up to 1e-7.
    assert found == approx(case["expected"]["cost"], rel=1e-6 if offset else 1e-9, abs=0)


def test_near_equal_sigmas_keep_their_near_threshold():
    normal, fault = (
        Gaussian(np.array([m]), np.array([[s * s]])) for m, s in ((10, 2), (16, 2 + 1e-13))
    )
    assert log_ratio(normal, fault).roots(1.5)[-1] == approx(14, rel=1e-12)


@pytest.mark.parametrize("n", [2, 3, 8])
@pytest.mark.parametrize("x", [1e-6, 0.5, 9, 80, 1200])
def test_tails_match_the_chi_square_distribution(n, x):
    upper, lower = many_tails(np.ones(n), np.zeros((1, n)), np.array([-x]))
    assert [upper[0], lower[0]] == approx(
        [special.chdtrc(n, x), special.chdtr(n, x)], rel=1e-10, abs=0
    )


@given(seeds)
@settings(max_examples=40)
def test_tails_match_direct_integration_in_the_plane(seed):
    rng = np.random.default_rng(seed)
    a = np.array([rng.normal() * rng.choice([0, 1e-9, 1]), 0.0])
    b, c = np.array([rng.normal(), rng.uniform(0.3, 2)]), -rng.uniform(0, 12)

    def given_first(z):
        return (
            special.ndtr((a[0] * z * z + b[0] * z + c) / b[1])
            * math.exp(-z * z / 2)
            / math.sqrt(math.tau)
        )

    expected = integrate.quad(
        given_first, -39, 39, epsabs=0, epsrel=1e-12, limit=2000, points=np.arange(-38, 38)
    )[0]
    assert many_tails(a, b[None], np.array([c]))[0][0] == approx(expected, rel=1e-9, abs=1e-280)


@given(seeds)
@settings(max_examples=20)
def test_more_freedom_never_costs_more(seed):
    spec = random_spec(seed, sensors=2 + seed % 2, strategy="quadratic")
    triage, quadratic, linear = (optimum_cost(spec, s) for s in ("triage", "quadratic", "linear"))
    assert triage <= quadratic * (1 + 1e-9) <= linear * (1 + 2e-9)
    if spec["normal"]["covariance"][0, 0] != spec["fault"]["covariance"][0, 0]:
        assert triage <= optimum_cost(spec, "threshold", use=["s0"]) * (1 + 1e-9)


def test_a_budget_is_met_exactly_by_the_optimum_and_kept_by_the_c():
    overrides = {"cost": None, "max_false_alarm": 0.0016339604}
    result = idiotlight.solve(SCREENING, overrides=overrides)
    assert result.optimum.cost is None and result.shipped.cost is None
    assert result.optimum.p_miss == approx(0.0175334311, rel=1e-7)
    assert result.optimum.implied_cost_ratio == approx(math.exp(2.535738979), rel=1e-7)
    assert 0.98 < result.shipped.p_false_alarm / 0.0016339604 <= 1


@given(seeds)
@settings(max_examples=6)
def test_the_c_keeps_any_budget(seed):
    budget = 10.0 ** -(2 + seed % 8)
    spec = random_spec(seed, sensors=1 + seed % 2, strategy="auto", bits=10, guards=False)
    spec["normal"]["covariance"] = spec["normal"]["covariance"] / 4
    result = idiotlight.solve(spec, overrides={"cost": None, "max_false_alarm": budget})
    assert result.optimum.p_false_alarm == approx(budget, rel=1e-6, abs=0)
    assert result.shipped.p_false_alarm <= budget


def test_auto_takes_the_simplest_rule_within_one_percent_and_mentions_triage():
    result = idiotlight.solve(SCREENING, overrides={"strategy": "auto"})
    assert (result.strategy, result.reads) == ("linear", ["x", "y"])
    assert "0.12% behind quadratic" in result.why
    assert any("Triage would be cheaper, at 46.8778" in note for note in result.notes)


def test_what_if_the_miss_cost_is_ten_times_more():
    rows = {row.change: row for row in idiotlight.solve(SCREENING).what_if}
    kept = 100 + 4 + (1 - 40e-6) * 5000 * 0.0016339604 + 40e-6 * (1e8 - 1e5) * 0.0175334311
    assert rows["true miss cost x10"].cost == approx(kept)
    assert rows["true miss cost x10"].excess == approx(kept / 144.0235316 - 1)
