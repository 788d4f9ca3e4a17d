"""Specs for tests: fixed ones, and seeded random ones."""

import tomllib
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from idiotlight.commands.making import make
from idiotlight_generator.spec import load_spec

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
SCREENING = EXAMPLES / "screening.toml"
TARGETS = ["portable", "avr", "cortex-m0", "cortex-m4", "rv32"]
seeds = st.integers(0, 2**31)


def example(name):
    return tomllib.loads((EXAMPLES / f"{name}.toml").read_text("utf-8"))


def alarm_of(spec, **overrides):
    return make(load_spec(spec, overrides))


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
