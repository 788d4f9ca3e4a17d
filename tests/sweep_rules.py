"""Random plausible specs, and the nine rules of safe defaults judged on their compiled C.

What is expected comes from the spec's own numbers. `make bench ONLY=sweep` runs all of them.
"""

import numpy as np
from scipy import optimize, signal, stats

from idiotlight import GoalError, InputError, Level, Reason
from idiotlight.commands.building import verified
from idiotlight.commands.figures import figures
from idiotlight.text.banner import banner
from idiotlight_generator.model.rows import codes_of
from idiotlight_sim.backends.calls import Op
from problems import TARGETS, alarm_of


def plausible_spec(seed):
    rng = np.random.default_rng([seed, 10])
    n = int(rng.choice([1, 1, 1, 2, 2, 2, 3, 4, 6, 8]))
    mean, sigma = rng.uniform(35, 65, n), rng.choice([0.15, 0.5, 1, 2, 3], n)
    sides = rng.choice([1, 1, -1], n)
    widths = rng.choice([1, 1, 1, 0.3, 0.7, 1.5, 3]) * sigma
    shift = sides * np.minimum(rng.choice([0.6, 2, 3, 5, 10], n) * np.maximum(sigma, widths), 28)
    shared = rng.choice([0, 0.3, 0.6, 0.9, 0.99, 0.999])
    correlation = shared * np.outer(*[rng.choice([1, 1, -1], n)] * 2) + (1 - shared) * np.eye(n)
    sensors = []
    for i in range(n):
        bits = int(rng.choice([8, 10, 12, 12, 16, 24] if sigma[i] >= 1 else [12, 16, 24]))
        sensor, kind = {"name": f"s{i}", "bits": bits}, rng.random()
        if kind < 0.12:
            ntc = {"r25": 1e4, "beta": 3950, "series": 4700, "to": rng.choice(["ground", "supply"])}
            sensor |= {"ntc": ntc, "range": [-20, 120]}
        elif kind < 0.24:
            shares = np.linspace(0.002, 0.998, 6)
            sensor["table"] = np.column_stack([(shares * 2**bits).round(), 100 * shares**1.3])
        else:
            sensor |= {"range": [0, 100][:: rng.choice([1, 1, -1])], "signed": rng.random() < 0.2}
        if rng.random() < 0.25:
            sensor["valid"] = [3, 97]
        if rng.random() < 0.25:
            sensor["limit"] = mean[i] + sides[i] * min(rng.uniform(7, 14) * sigma[i], 31)
        sensors.append(sensor | {"fee": rng.choice([0, 0.01])})
    costs = {
        "prior": 10 ** rng.uniform(-4, -1),
        "cost": {"false_alarm": 1, "miss": 10 ** rng.uniform(1, 3)},
    }
    goal = rng.choice(["costs", "chance", "budget", "budget", "threshold" if n == 1 else "costs"])
    decision = {
        "costs": costs,
        "chance": {"max_false_alarm": 10 ** rng.uniform(-8, -3)},
        "budget": {},
        "threshold": {"threshold": mean[0] + shift[0] * rng.uniform(0.4, 1)},
    }[goal]
    if n > 1:
        decision["strategy"] = rng.choice(
            ["auto", "linear", "quadratic", *["triage"] * (goal == "costs")]
        )
    spec = {
        "name": "sweep",
        "target": rng.choice(TARGETS),
        "sensor": sensors,
        "normal": {"mean": mean, "sigma": sigma, "correlation": correlation},
        "fault": {"mean": mean + shift, "sigma": widths, "correlation": correlation},
        "decision": decision,
    }
    if goal != "budget" and rng.random() < 0.4:
        return spec
    options = {
        "filter": rng.choice(["none", "delay", "average", "cusum"]),
        "autocorrelation": rng.choice([0, 0.5, 0.8, 0.99, 0.999]),
        "latch": True,
        "off_delay": "4 samples",
        "confirm": 3,
        "startup": "3 samples",
    }
    stream = {key: value for key, value in options.items() if rng.random() < 0.4}
    if "filter" not in stream and rng.random() < 0.25:
        stream["on_delay"] = f"{rng.choice([2, 5, 40])} samples"
    if goal == "budget":
        stream["false_alarms"] = f"1/{rng.choice([3e3, 2e4, 1e6, 1e9]):g} samples"
    return spec | {"stream": stream | {"sample_rate": rng.choice([0.1, 1, 10, 1000])}}


def judged(seed):
    """What came of a spec: "built", or why not; and each rule that its C breaks."""
    spec = plausible_spec(seed)
    try:
        alarm = alarm_of(spec)
    except (GoalError, InputError) as error:
        return f"refused: {error}", []
    if refusal := alarm.defect or alarm.shortfall:
        return f"refused: {refusal}", []
    banner(alarm.spec, figures(alarm))
    if failure := verified(alarm).failure:
        return "built", [f"cross-check: {failure}"]
    return "built", list(Trial(spec, alarm, np.random.default_rng(seed)).breaches())


class Trial:
    def __init__(self, spec, alarm, rng):
        self.spec, self.alarm, self.rng, self.stream = spec, alarm, rng, spec.get("stream")
        self.sensors, self.host = alarm.alarm.sensors, alarm.compiled.host
        self.normal, self.fault = (
            stats.multivariate_normal(
                p["mean"], p["correlation"] * np.outer(p["sigma"], p["sigma"])
            )
            for p in (spec["normal"], spec["fault"])
        )
        self.shift = self.fault.mean - self.normal.mean
        self.sides, self.sided = np.sign(self.shift), abs(self.shift) > spec["fault"]["sigma"]
        self.typical = self.codes(self.normal.mean[None])
        self.triage = spec["decision"].get("strategy") == "triage"
        self.steps = np.array(
            [s.step(at) for s, at in zip(self.sensors, self.normal.mean, strict=True)]
        )

    def codes(self, readings):
        return codes_of(self.sensors, readings)

    def read(self, codes):
        return self.host.run(Op.READ, codes)

    def play(self, *parts):
        """After enough typical samples for any startup."""
        got = self.alarm.compiled.host.run(Op.SAMPLE, np.hstack([np.tile(self.typical, 5), *parts]))
        return got.level[5:], got.reason[5:]

    def lights(self, readings):
        """Whether each lights the lamp in the end, if it stays."""
        codes = self.codes(readings)
        return self.alarm.compiled.hold(codes, 10**6) > 0 if self.stream else self.read(codes).alarm

    def breaches(self):
        rules = (
            self.safe_side,
            self.worse,
            self.glitch,
            self.margin,
            self.unknown_noise,
            self.dead,
        )
        for number, rule in enumerate((*rules, self.loose, self.reason, self.nuisance), 1):
            if rule() is False:
                yield f"rule {number}"

    def away(self, start, direction):
        sizes = self.rng.random((300, len(start))) * self.rng.choice([1, 5, 30], (300, 1))
        return np.clip(start + direction * (self.steps + sizes), 4, 96)

    def safe_side(self):
        if self.sided.all():
            cold = self.away(self.normal.mean, -self.sides)
            return not (self.read(self.codes(cold)).alarm.any() or self.lights(cold).any())

    def worse(self):
        if self.sided.any() and not self.triage and "threshold" not in self.spec["decision"]:
            hot = self.away(self.fault.mean, self.sides)
            # Rounding to codes is noise too.
            cov = self.normal.cov + np.diag(self.steps**2)
            d = hot - self.normal.mean
            hot = hot[
                stats.chi2.sf(np.einsum("ni,ij,nj->n", d, np.linalg.inv(cov), d) / 1.5, len(cov))
                < 1e-12
            ]
            return (
                bool(self.read(self.codes(hot)).alarm.all() and self.lights(hot).all())
                if len(hot)
                else None
            )

    def glitch(self):
        if not self.stream:
            return None
        wild = np.hstack(
            [
                self.codes(self.rng.choice([-50, 5, 95, 150], (30, len(self.sides)))),
                self.codes(self.away(self.fault.mean, self.sides)[:10]),
            ]
        )
        if self.stream.get("filter") == "none":
            wild = wild[:, np.isin(self.read(wild).reason, (Reason.LIMIT, Reason.INVALID))]
        calm = np.tile(self.typical, 20)
        return not any(Level.ALARM in self.play(calm, each[:, None], calm)[0] for each in wild.T)

    def margin(self):
        def evidence(share):
            reading = self.normal.mean + share * self.shift
            return self.fault.logpdf(reading) - self.normal.logpdf(reading)

        budgeted = (
            "false_alarms" in (self.stream or ()) or "max_false_alarm" in self.spec["decision"]
        )
        everything = len(self.alarm.sole.recipe.active) == len(self.sides)
        if budgeted and everything and evidence(0) < 0 < evidence(1):
            reach = optimize.brentq(evidence, 0, 1) - 0.01 - 3 * max(self.steps / abs(self.shift))
            near = self.normal.mean + np.linspace(0, max(reach, 0), 40)[:, None] * self.shift
            near = near[self.read(self.codes(near)).reason != Reason.LIMIT]
            # Where sensors agree to within a code, rounding decides, and no reading is on the line.
            resolved = np.linalg.eigvalsh(self.normal.cov / np.outer(self.steps, self.steps))[0] > 1
            return not self.lights(near).any() if resolved else None

    def onsets(self, rho, level):
        """Counted over 60 times the budget, each from a fresh state; None if that is too long."""
        if (
            not self.stream
            or (between := float(self.stream.get("false_alarms", "1/1e9 ")[2:].split()[0])) > 2e4
        ):
            return None
        draws = self.rng.standard_normal((int(60 * between), len(self.sides)))
        noise = signal.lfilter([(1 - rho**2) ** 0.5], [1, -rho], draws, axis=0)
        codes = self.codes(self.normal.mean + noise @ np.linalg.cholesky(self.normal.cov).T)
        lives = np.array_split(codes, 600, axis=1)
        return sum(level in self.alarm.compiled.host.run(Op.SAMPLE, life).level for life in lives)

    def unknown_noise(self):
        stated = (self.stream or {}).get("autocorrelation")
        counts = [
            self.onsets(rho, Level.ALARM) for rho in ((0, 0.6, 0.9) if stated is None else [stated])
        ]
        return None if None in counts else max(counts) <= stats.poisson(60).isf(1e-4)

    def rail(self, i, depth):
        sensor, codes = self.sensors[i], self.typical.copy()
        inward, width = self.sides[i] * sensor.direction, int(depth * 2**sensor.bits)
        codes[i] = sensor.lowest + width if inward > 0 else sensor.highest - width
        return codes

    def dead(self):
        guarded = np.flatnonzero(self.sided[: 1 if self.triage else None])
        dead = [self.rail(i, depth) for i in guarded for depth in (0, 0.004, 0.0099)]
        if self.stream:
            return all(
                self.play(np.tile(codes, 20_000))[0][-1] == Level.SENSOR_FAULT for codes in dead
            )
        return all(self.read(codes).level[0] == Level.SENSOR_FAULT for codes in dead)

    def loose(self):
        if not (
            self.stream and self.sided[0] and self.read(self.rail(0, 0)).reason[0] == Reason.INVALID
        ):
            return None

        def levels(broken):
            return self.play(np.where(broken, self.rail(0, 0), self.typical))[0]

        ticks = np.arange(20_000)
        patterns = (ticks % 2 == 0, ticks % 9 == 0, self.rng.random(len(ticks)) < 0.15)
        faults = [levels(broken) == Level.SENSOR_FAULT for broken in patterns]
        # The first dropouts may each show briefly, as a lone one does. Then it must not flicker.
        steady = all(shown[200:].all() for shown in faults)
        return steady and Level.SENSOR_FAULT not in levels(ticks % 1000 == 500)

    def reason(self):
        for i, sensor in enumerate(self.spec["sensor"][: 1 if self.triage else None]):
            if "limit" in sensor and "valid" in sensor:
                reading = np.where(
                    np.arange(len(self.sides)) == i, 50 + 49.5 * self.sides, self.normal.mean
                )
                codes = self.codes(reading[None])
                got = self.read(codes)
                level, reason = (
                    self.play(np.tile(codes, 5)) if self.stream else (got.level, got.reason)
                )
                if {(got.level[0], got.reason[0]), (level[-1], reason[-1])} != {
                    (Level.ALARM, Reason.INVALID)
                }:
                    return False
        return None

    def nuisance(self):
        count = self.onsets((self.stream or {}).get("autocorrelation", 0.9), Level.SENSOR_FAULT)
        return None if count is None else count <= stats.poisson(60).isf(1e-4)
