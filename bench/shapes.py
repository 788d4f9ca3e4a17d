"""Other kinds of rule on four emulated cores, each against the same rule in plain float."""

import numpy as np

from idiotlight_sim.backends.images import CORES
from measure import EXAMPLES, compiled_for, ours, table, theirs

SCREENING = EXAMPLES / "screening.toml"


def many(count, bits=12):
    """Synthetic: correlated sensors, whose fault moves them and changes their spread."""
    i = np.arange(count)
    apart = np.abs(i - i[:, None])
    return {
        "name": "many",
        "sensor": [{"name": f"s{k}", "bits": bits, "range": [0, 100]} for k in i],
        "normal": {"mean": 40 + i, "sigma": 4 + i % 3, "correlation": 0.5**apart},
        "fault": {
            "mean": 48 + i - 14 * (i % 2),
            "sigma": 6.5 - 3 * (i % 2),
            "correlation": (-0.3) ** apart,
        },
        "decision": {
            "strategy": "quadratic",
            "prior": 0.01,
            "cost": {"false_alarm": 1, "miss": 100},
        },
    }


WIDE = {"sensor.x.bits": 24, "sensor.y.bits": 24}
NARROW = {"sensor.x.range": [-5000, 5000], "sensor.y.range": [-5000, 5000]}
SHAPES = {
    "one sensor": (EXAMPLES / "overheat.toml", {}),
    "linear": (SCREENING, {"strategy": "linear"}),
    "triage (all of `read`)": (SCREENING, {"strategy": "triage"}),
    "hyperbola": (many(2), {}),
    "4 sensors": (many(4), {}),
    "8 sensors": (many(8), {}),
    "24 bits": (SCREENING, WIDE),
    "24 bits, narrow": (SCREENING, WIDE | NARROW),
    "24 bits, hyperbola": (many(2, 24), {}),
}


def float_source(compiled):
    """Horner's form in float32 on centred codes, with the scaling folded in."""
    design, api = compiled.design, compiled.interface
    solution, sensors = design.solution, design.sensors
    centre = [
        int(c.code(mean)) for c, mean in zip(sensors, design.problem.normal.mean, strict=True)
    ]
    # Centring costs an integer subtraction, and only 24-bit codes need it.
    centre = [code * (c.bits > 16) for c, code in zip(sensors, centre, strict=True)]
    origin = np.array([float(c.value(code)) for c, code in zip(sensors, centre, strict=True)])
    form = solution.boundary.form.substitute(origin, np.diag([c.step(0) for c in sensors]))
    terms = []
    for i in range(len(sensors)):
        bent = [
            f"{form.a[i, j] * (1 + (j > i)):.9e}f * u{j} + "
            for j in range(i, len(sensors))
            if form.a[i, j]
        ]
        terms.append(f"({''.join(bent)}{form.b[i]:.9e}f) * u{i}")
    early = ""
    for region in solution.triage.bands if solution.triage else ():
        if region.action != "second_test" and region.low < sensors[0].bounds[1]:
            edges = [(">=", region.low), ("<", region.high)]
            tests = [
                f"u0 {op} {sensors[0].position(at):.9e}f"
                for op, at in edges
                if 0 < at < sensors[0].bounds[1]
            ]
            early += f"if ({' && '.join(tests)}) return {int(region.action == 'alarm')};"
    codes = ", ".join(
        f"u{i} = (int32_t){sensor.name}_code - {at}" if at else f"u{i} = {sensor.name}_code"
        for i, (sensor, at) in enumerate(zip(sensors, centre, strict=True))
    )
    return (
        f"#include <stdint.h>\nint decide({api.read.parameters}) {{ const float {codes}; {early}"
        f"return {' + '.join(terms)} >= {solution.boundary.threshold - form.c:.9e}f; }}"
    )


def main():
    rows = []
    for name, (spec, overrides) in SHAPES.items():
        rows.append([name])
        for core in CORES.values():
            compiled = compiled_for(spec, core, **overrides)
            own = ours(core, compiled, "read" if compiled.design.screens else "score").worst
            plain = theirs(core, compiled, float_source(compiled))[0].worst
            rows[-1].append(f"{own} / {plain} ({plain / own:.1f}x)")
    table(
        "Worst call: ours / plain float",
        ["", *(f"{c.name} {c.unit}" for c in CORES.values())],
        rows,
    )
