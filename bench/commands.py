"""Each command as a whole process, the Python API, and the error rates beside gx2."""

import ctypes
import tempfile
import timeit

import gx2
import numpy as np

import idiotlight
from idiotlight_generator.theory import boundaries as rules
from measure import EXAMPLES, IDIOTLIGHT, ROOT, process, table
from problems import problem_of

SPECS = ROOT.parent / "shared" / "specs"
SHARED = (
    "bearing",
    "engine",
    "fan",
    "fridge",
    "heater",
    "occupancy",
    "oil",
    "pack",
    "plant",
    "pump",
)
SCREENING, BEARING = EXAMPLES / "screening.toml", EXAMPLES / "bearing.toml"


def fastest(function, number=1):
    return min(timeit.repeat(function, number=number, repeat=7)) / number


def error_rates():
    problem = problem_of(SCREENING)
    normal, fault, level = problem.normal, problem.fault, problem.stakes.threshold
    form = rules.quadratic(normal, fault, level).score.substitute(np.zeros(2), np.eye(2))
    quad = {"q2": form.a, "q1": form.b, "q0": form.c}

    def own():
        return rules.quadratic(normal, fault, level).rates(normal, fault)

    def peer():
        pairs = (normal, "upper"), (fault, "lower")
        return [
            gx2.cdf(level, *gx2.norm_quad_to_gx2_params(p.mean, p.cov, quad), side=s)
            for p, s in pairs
        ]

    np.testing.assert_allclose(own(), np.ravel(peer()), rtol=1e-4)
    a, b = fastest(own, 20), fastest(peer, 20)
    return [
        "both error rates of the screening rule",
        f"{a * 1e3:.2f} ms; gx2 {b * 1e3:.2f} ms ({b / a:.1f}x)",
    ]


def main():
    with tempfile.TemporaryDirectory() as out:
        commands = {
            "--help": ["--help"],
            "solve overheat, the simplest": ["solve", EXAMPLES / "overheat.toml"],
            "build screening": ["build", SCREENING, "-o", out],
            "compare screening": ["compare", SCREENING],
            "explain screening": ["explain", SCREENING, "x=45", "y=52"],
            "report screening": ["report", SCREENING, "-o", f"{out}/a.html"],
            "solve bearing, correlation 0.9": ["solve", BEARING, "--set", "autocorrelation=0.9"],
            "simulate bearing, a year at 10 Hz": ["simulate", BEARING, "--long", "1 year"],
            **{
                f"solve {spec.stem} (shared)": ["solve", spec]
                for spec in (SPECS / f"{name}.toml" for name in SHARED)
            },
            "solve engine, without its signal": [
                "solve",
                SPECS / "engine.toml",
                "--set",
                "signal=none",
                "--set",
                "rule=none",
            ],
            "report smoke": ["report", EXAMPLES / "smoke.toml", "-o", f"{out}/a.html"],
        }
        runs = {
            f"`{name}`": process(IDIOTLIGHT + arguments) for name, arguments in commands.items()
        }
        make = ["make", "firmware-constants", f"OUT={out}"]
        runs["`make firmware-constants`, every example"] = process(make, 1, ROOT)
        runs["the same, with nothing to do"] = process(make, 3, ROOT)
    table(
        "Whole processes", ["", "seconds"], [[name, f"{run[0]:.2f}"] for name, run in runs.items()]
    )

    speed = idiotlight.simulate(BEARING, long="1e8 samples").long_run.samples_per_second
    firmware, readings = (
        idiotlight.load(SCREENING),
        np.random.default_rng(0).normal(40, 5, (10**6, 2)),
    )
    bare, ntc = ctypes.CDLL(None).abs, idiotlight.load(EXAMPLES / "motor.toml")
    call, two, one = (
        fastest(f, 20_000)
        for f in (lambda: bare(40), lambda: firmware.step(40, 36), lambda: ntc.step(68))
    )
    rows = [
        error_rates(),
        [
            "`simulate`'s long run, noise included, one core",
            f"{speed / 1e6:.0f} million samples a second",
        ],
        [
            "`load(...).read` on a million readings",
            f"{fastest(lambda: firmware.read(readings)) * 1e3:.0f} ms",
        ],
        ["a bare ctypes call", f"{call * 1e6:.2f} µs"],
        ["`load(...).step`, two sensors", f"{two * 1e6:.1f} µs ({two / call:.1f}x)"],
        ["`load(...).step`, an NTC over time", f"{one * 1e6:.1f} µs ({one / call:.1f}x)"],
    ]
    table("In Python", ["", ""], rows)
