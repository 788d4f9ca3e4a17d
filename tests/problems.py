"""Specs for tests: fixed ones, and seeded random ones."""

import tomllib
from functools import cache
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from idiotlight.commands.figures import figures
from idiotlight.commands.making import make
from idiotlight_generator.model.problem import Question, pose
from idiotlight_generator.model.sensors import sensors_of
from idiotlight_generator.spec import load_spec
from idiotlight_generator.spec.alarm import rules_of

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
SCREENING = EXAMPLES / "screening.toml"
TARGETS = ["portable", "avr", "cortex-m0", "cortex-m4", "rv32"]
seeds = st.integers(0, 2**31)


def example(name):
    return tomllib.loads((EXAMPLES / f"{name}.toml").read_text("utf-8"))


def alarm_of(spec, **overrides):
    if isinstance(spec, Path) and spec.parent == EXAMPLES and not overrides:
        return _example_alarm(spec)
    return make(load_spec(spec, overrides))


@cache
def _example_alarm(path):
    return make(load_spec(path))


def solved(made, brief=False):
    return figures(made, brief=brief).unnamed


def problem_of(spec, overrides=None):
    """What the solver is given for a spec with no logs."""
    spec = load_spec(spec, overrides)
    (rule,) = rules_of(spec)
    return pose(Question(sensors_of(spec), rule.normal, rule.fault, spec.decision, None))


def lone(normal=(60, 8), fault=(90, 3), stream=None, decision=None, **sensor):
    spec = {
        "name": "oil",
        "sensor": [{"name": "t", "bits": 12, "range": [-40, 125], **sensor}],
        "normal": {"mean": normal[0], "sigma": normal[1]},
        "fault": {"mean": fault[0], "sigma": fault[1]},
        "decision": {"prior": 1e-3, "cost": {"false_alarm": 1, "miss": 200}}
        if decision is None
        else decision,
    }
    return spec | ({"stream": stream} if stream else {})


def _correlation(rng, n):
    factors = rng.normal(size=(n, n + rng.integers(1, 4)))
    cov = factors @ factors.T + np.eye(n) * 10 ** rng.uniform(-3, 0.5)
    return cov / np.sqrt(np.outer(np.diag(cov), np.diag(cov)))


def random_spec(seed, sensors=None, strategy=None, bits=None, guards=True, narrow=True):
    """Any shape of boundary, on sensors of any width, sign and direction."""
    rng = np.random.default_rng(seed)
    n = sensors or int(rng.choice([1, 2, 2, 2, 3, 4, 8]))
    widths = np.array([bits or rng.choice([8, 10, 12, 14, 16, 20, 24]) for _ in range(n)])
    span = 10 ** rng.uniform(-3, 5, n)
    low = span * rng.choice([0, -0.5, -3, 1000], n)
    finest = 0.7 / 2.0**widths if narrow and rng.random() < 0.5 else np.full(n, 0.02)
    sigma = span * np.exp(rng.uniform(np.log(finest), np.log(0.06)))
    mean = low + span * rng.uniform(0.35, 0.65, n)
    shift = sigma * np.clip(rng.normal(size=n) * rng.choice([0.0, 1.5, 2.5, 3, 3]), -5, 5)
    normal = _correlation(rng, n) * np.outer(sigma, sigma)
    kind = rng.choice(["equal", "nearly", "parabola", "other", "other", "wider", "narrower"])
    kind = kind if shift.any() else "wider"
    stretch = sigma * np.exp(rng.normal(0, 0.5, n))
    along = np.linalg.cholesky(normal) @ rng.normal(size=n)
    fault = {
        "equal": normal,
        "nearly": normal * (1 + 10 ** rng.uniform(-9, -2)),
        "parabola": normal + np.outer(along, along),
        "other": _correlation(rng, n) * np.outer(stretch, stretch),
        "wider": normal * rng.uniform(2, 6),
        "narrower": normal * rng.uniform(0.2, 0.7),
    }[kind]
    tables = []
    for i in range(n):
        ends = [low[i], low[i] + span[i]][:: rng.choice([1, 1, -1])]
        table = {
            "name": f"s{i}",
            "bits": int(widths[i]),
            "signed": bool(rng.random() < 0.3),
            "range": ends,
        }
        table["fee"] = float(rng.choice([0, 0.003, 0.03]))
        if guards and rng.random() < 0.25:
            table["valid"] = [low[i] + 0.03 * span[i], low[i] + 0.98 * span[i]]
        if guards and shift[i] and rng.random() < 0.25:
            table["limit"] = mean[i] + np.sign(shift[i]) * min(
                0.33 * span[i], rng.uniform(4, 9) * sigma[i]
            )
        tables.append(table)
    strategy = strategy or rng.choice(
        ["quadratic", "quadratic", "linear", "triage"] if n > 1 else ["threshold"]
    )
    return {
        "name": "fuzz",
        "target": rng.choice(TARGETS),
        "sensor": tables,
        "normal": {"mean": mean, "covariance": normal},
        "fault": {"mean": mean + shift, "covariance": fault},
        "decision": {
            "strategy": strategy,
            "prior": 10 ** rng.uniform(-3, -1),
            "cost": {"false_alarm": 1, "miss": 10 ** rng.uniform(0.7, 2)},
        },
    }


def random_stream(seed):
    """A random spec with any filter and any timers. It has no budget, so it solves quickly."""
    rng = np.random.default_rng([seed, 1])
    spec = random_spec(seed, sensors=int(rng.choice([1, 1, 2, 3])))
    options = {
        "off_delay": 3,
        "latch": True,
        "stuck": 12,
        "startup": 5,
        "confirm": 3,
        "second_within": 2,
    }
    stream = {key: value for key, value in options.items() if rng.random() < 0.4}
    stream |= {"sample_rate": 1, "filter": rng.choice(["none", "delay", "average", "cusum"])}
    codes = [np.ptp(sensor["range"]) / 2 ** sensor["bits"] for sensor in spec["sensor"]]
    if (np.sqrt(np.diag(spec["normal"]["covariance"])) < 2 * np.array(codes)).any():
        stream.pop("stuck", None)  # So little noise would be refused.
    return spec | {"stream": stream}


def stated(stream=None, sensor=None, **rule):
    """One stated rule, on a sensor whose codes are its values."""
    return {
        "name": "cell",
        "sensor": [{"name": "v", "bits": 10, "scale": 1, "valid": [0, 1023], **(sensor or {})}],
        "stream": {"sample_rate": 1, "lamp_test": 0, **(stream or {})},
        "rule": [{"name": "high", "watch": "v", **rule}],
    }


def random_rules(seed):
    """Any signals but residuals, chained at random, under stated, gated and solved rules."""
    rng = np.random.default_rng([seed, 2])

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def some(**keys):
        return {key: value for key, value in keys.items() if rng.random() < 0.35}

    curve = pick({}, {}, {"ntc": {"r25": 1e4, "beta": 3950, "series": 1e4}})
    alike = {
        "bits": pick(8, 10, 12, 16, 20, 24),
        "signed": not curve and pick(False, True),
        **curve,
    }
    sensors = [
        {"name": f"s{i}", "range": [-20, 120][:: 1 if curve else pick(1, 1, -1)], **alike}
        | some(valid=[-10, 110], missing=[85])
        | ({"limit": 105, "fault_side": "high"} if rng.random() < 0.25 else {})
        for i in range(pick(1, 2, 3))
    ]
    names, signals, bounds = (
        [s["name"] for s in sensors],
        [],
        {s["name"]: (20, 70) for s in sensors},
    )
    windowed = rng.random() < 0.3
    if windowed:  # Every rule then waits for a window, and `step` has its shortcut.
        signals, bounds = [{"name": "w", "rms": {"of": names, "over": "12 samples"}}], {"w": (0, 5)}
    for i in range(pick(0, 1, 1, 2, 3)):
        of, form = pick(*bounds), pick("difference", "ratio", "sigmas")
        other, (_, edge) = pick(*(["w"] if windowed else names)), bounds[of]
        formula = pick(
            "{} - 0.3 * {} + 9", "{} * {} / 50", "max({}, {} / 2)", "abs({}) / ({} - 20)"
        )
        kind, keys, bounds[f"g{i}"] = pick(
            ("rate", {"of": of, "over": pick(1, 6, 40)}, (-0.1, 0.1)),
            ("rms", {"of": names, "over": pick(4, 9)}, (None, 5)),
            (
                "baseline",
                {"of": of, "learn": pick(5, 60), "as": form},
                (None, 0.01 + 1.2 * (form != "difference")),
            ),
            *[("difference", names[:2], (-9, 9))] * (len(names) > 1 and not windowed),
            ("formula", formula.format(of, other), (None, 30)),
            ("lookup", {"of": of, "points": [[0, 9], [edge, 4], [3 * edge, 30]]}, (None, 8)),
            ("average", {"of": of, "over": pick(1, 7, 60)}, bounds[of]),
            ("count", {"of": f"{of} > {edge}", "over": pick(9, 50, 400)}, (None, 2)),
        )
        keys = (
            keys | {k: f"{keys[k]} samples" for k in ("over", "learn") if k in keys}
            if isinstance(keys, dict)
            else keys
        )
        signals.append({"name": f"g{i}", kind: keys})
    rules = []
    raw = [pick(*names) for _ in range(0 if windowed else pick(1, 2, 9))]
    for name in [*(s["name"] for s in signals), *raw]:
        low, high = bounds[name]
        rule = {"name": f"r{len(rules)}", "watch": name}
        rule |= some(watch=names) if name in names and len(raw) == 1 else {}
        rule |= some(level="warning", latch=True, off_delay="3 samples")
        if name in names and len(rules) < 4 and rng.random() < 0.3:
            count = np.size(rule["watch"])
            rule |= {
                "normal": {"mean": [45] * count, "sigma": [2] * count},
                "fault": pick({"shift": [9] * count}, {"change": 14}),
            }
        else:
            rule |= {
                "above": high,
                "for": pick("1 samples", "2 samples", "7 samples", "500 samples"),
            }
            rule |= some(below=low) if low else {}
            rule |= some(clear=0.99 * high) if "below" not in rule else {}
        rules.append(rule)
    stream = {"sample_rate": 1, "autocorrelation": 0}
    stream |= some(persist=True, startup=5, confirm=pick(1, 3), stuck=40, lamp_test=300)
    stream |= {"false_alarms": "1/1e4 samples"} if any("normal" in rule for rule in rules) else {}
    conditions = ["on", f"not on or {names[0]} > 40", f"30 < {names[0]} + {names[-1]} / 3 <= 90"]
    for rule in rules:
        if rng.random() < 0.25:
            rule |= {"when": pick(*conditions)} | some(settle=pick("3 samples", "15 samples"))
        if "above" in rule and "below" not in rule and rng.random() < 0.25:
            first, _, _ = (rule.pop(key, None) for key in ("above", "for", "clear"))
            times = pick((9, 2), (60, 20, 1), (3000, 40, 39))
            rule["curve"] = [[first * (1 + i / 5), f"{n} samples"] for i, n in enumerate(times)]
            rule |= some(cool=pick("5 samples", "5000 samples"))
    stream |= some(latch_sensor_fault=True)
    if any("on" in rule.get("when", "") for rule in rules):
        sensors.append({"name": "on", "bits": 1})
    return {"name": "fuzz", "sensor": sensors, "signal": signals, "rule": rules, "stream": stream}
