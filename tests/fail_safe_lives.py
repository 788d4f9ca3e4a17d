"""Random alarms, and random lives for them. Every sensor spans 0 to 100, and is healthy at 50."""

import random
from dataclasses import dataclass, field, replace

STEADY = {"healthy": 50, "slight": 53, "high": 80, "low": 20, "extreme": 94}
STEADY |= {"nearly_high": 66, "nearly_low": 34}
EXACT = {"frozen": 50, "dead_low": 0, "dead_high": 100}
"""The conditions of a sensor in which it has no noise."""
LIMIT, LEARN, WINDOW, RAMP = 90, 12, 8, 400
"""The last three are in samples. A ramp rises by 80 in that time, and then starts again."""
_OWN_SENSOR = {"rms": "shaker", "rate": "riser", "baseline": "learner"}
_CONDITIONS = {
    "shaker": ["shaking", "shaking", "shaking", "clipping", *EXACT],
    "riser": ["rising"] * 4 + [*EXACT],
    "learner": ["high", "high", "high", "low", *EXACT],
}
_OTHER_CONDITIONS = ["high"] * 4 + ["low"] * 2 + [*STEADY, *EXACT, "dead_low", "dead_high"]


@dataclass(frozen=True)
class Rule:
    """Times are in samples."""

    name: str
    kind: str
    sensors: tuple[str, ...]
    time: int = 2
    above: float | None = None
    below: float | None = None
    has_clear: bool = False
    latch: bool = False
    warns: bool = False
    gated: bool = False
    settle: int = 0
    off_delay: int = 0
    cool: int = 0
    shift: int = 0

    @property
    def points(self):
        return [(60, 4 * self.time), (75, self.time), (85, max(self.time // 3, 2))]


@dataclass(frozen=True)
class Setup:
    rules: tuple[Rule, ...]
    rate: float = 1
    bits: int = 12
    signed: bool = False
    confirm: int = 2
    startup: int = 0
    stuck: int = 0
    latch: bool = False
    latch_sensor_fault: bool = False
    limited: tuple[str, ...] = ()
    valid: dict[str, tuple[int, int]] = field(default_factory=dict)
    top_level: bool = False
    """Its one solved rule is written as [normal] and [fault]."""
    filter: str = "auto"

    @property
    def sensors(self):
        return sorted({sensor for rule in self.rules for sensor in rule.sensors})

    @property
    def has_relay(self):
        return any(rule.gated for rule in self.rules)

    def retuned(self):
        """The next version of the firmware: other codes, other times, and the rules reordered."""
        rules = tuple(replace(rule, time=rule.time + WINDOW) for rule in reversed(self.rules))
        if self.top_level:
            rules = self.rules
        return replace(self, rules=rules, bits=self.bits + 2)


def random_setup(rng):
    kinds = ["bounds"] * 4 + ["curve", "curve", "solved", "solved", *_OWN_SENSOR]
    chosen = rng.sample(kinds, rng.choice([1, 1, 2, 3, 4]))
    rules = [_random_rule(rng, f"r{i}", kind) for i, kind in enumerate(chosen)]
    if top_level := chosen == ["solved"] and rng.random() < 0.6:
        rules = [replace(rules[0], name="main", warns=False, gated=False, settle=0, off_delay=0)]
    sensors = Setup(tuple(rules)).sensors
    return Setup(
        tuple(rules),
        rate=rng.choice([1 / 64, 0.25, 1, 1, 2]),
        bits=rng.choice([10, 12, 16]),
        signed=rng.random() < 0.3,
        confirm=rng.choice([2, 2, 3, 5]),
        startup=rng.choice([0, 0, 7]),
        stuck=rng.choice([0, 0, 100]),
        latch=rules[0].latch,
        latch_sensor_fault=rng.random() < 0.3,
        limited=tuple(name for name in sensors if name in "ab" and rng.random() < 0.3),
        valid={name: rng.choice([(5, 97), (0, 100)]) for name in sensors if rng.random() < 0.3},
        top_level=top_level,
        filter=rng.choice(["auto", "auto", "average", "cusum"]),
    )


def _random_rule(rng, name, kind):
    gated = rng.random() < 0.35
    rule = Rule(
        name,
        kind,
        (_OWN_SENSOR.get(kind) or rng.choice("ab"),),
        time=rng.choice([2, 3, 10, 11, 30, 120]),
        latch=rng.random() < 0.5,
        warns=rng.random() < 0.2,
        gated=gated,
        settle=rng.choice([0, 1, 6]) if gated else 0,
        off_delay=rng.choice([0, 0, 0, 9]) if kind != "curve" else 0,
    )
    if kind == "bounds":
        above, below = rng.choice([(70, None), (70, None), (None, 30), (70, 30)])
        sensors = ("a", "b") if rng.random() < 0.3 else rule.sensors
        has_clear = rng.random() < 0.5
        return replace(rule, sensors=sensors, above=above, below=below, has_clear=has_clear)
    if kind == "curve":
        return replace(rule, time=rng.choice([6, 20, 50]), cool=rng.choice([0, 30, 300]))
    if kind == "solved":
        return replace(rule, shift=rng.choice([3, 30]))
    if kind == "rms":
        return replace(rule, time=WINDOW * rng.choice([2, 4, 14]))
    return replace(rule, time=min(rule.time, 60))


def spec_of(setup):
    def time(samples):
        """In seconds, since the samples of a rule on an RMS are its windows."""
        return samples / setup.rate

    def stated(**keys):
        return {key: value for key, value in keys.items() if value}

    sensors = [
        {"name": name, "bits": setup.bits, "signed": setup.signed, "range": [0, 100]}
        | stated(valid=list(setup.valid.get(name, ())))
        | ({"limit": LIMIT, "fault_side": "high"} if name in setup.limited else {})
        for name in setup.sensors
    ]
    stream = {"sample_rate": setup.rate, "confirm": setup.confirm, "persist": True, "lamp_test": 0}
    stream |= stated(latch=setup.latch, latch_sensor_fault=setup.latch_sensor_fault)
    stream |= {key: time(n) for key, n in stated(startup=setup.startup, stuck=setup.stuck).items()}
    signals, rules = [], []
    for rule in setup.rules:
        table = {"name": rule.name, "watch": list(rule.sensors), "latch": rule.latch}
        table |= stated(level=rule.warns and "warning", when=rule.gated and "relay")
        times = stated(settle=rule.settle, off_delay=rule.off_delay, cool=rule.cool)
        table |= {key: time(samples) for key, samples in times.items()}
        if rule.kind == "curve":
            table["curve"] = [[reading, time(samples)] for reading, samples in rule.points]
        elif rule.kind == "solved":
            table |= {"normal": {"mean": 50, "sigma": 3}, "fault": {"shift": rule.shift}}
            stream |= {
                "false_alarms": "1/1e7 samples",
                "autocorrelation": 0,
                "filter": setup.filter,
            }
        elif rule.kind == "bounds":
            table |= stated(above=rule.above, below=rule.below) | {"for": time(rule.time)}
            clear = [38] * bool(rule.below) + [62] * bool(rule.above)
            table |= stated(clear=rule.has_clear and (clear if len(clear) > 1 else clear[0]))
        else:
            keys, above = {
                "rms": ({"over": time(WINDOW)}, 20),
                "rate": ({"over": time(2 * WINDOW)}, 40 / RAMP * setup.rate),
                "baseline": ({"learn": time(LEARN)}, 15),
            }[rule.kind]
            signals.append({"name": f"its_{rule.kind}", rule.kind: {"of": rule.sensors[0], **keys}})
            table |= {"watch": f"its_{rule.kind}", "above": above, "for": time(rule.time)}
        rules.append(table)
    sensors += [{"name": "relay", "bits": 1}] * setup.has_relay
    spec = {"name": "unit", "sensor": sensors, "stream": stream}
    if setup.top_level:
        return spec | {key: rules[0][key] for key in ("normal", "fault")}
    return spec | stated(signal=signals, rule=rules)


def reading(condition, tick):
    if condition in EXACT:
        return EXACT[condition]
    if condition == "rising":
        return 10 + 80 * (tick % RAMP) / RAMP
    if condition == "clipping" and tick % WINDOW == 0:
        return 100
    swing = 30 if condition == "shaking" else 0.1
    return STEADY.get(condition, 50) + (swing if tick % 2 else -swing)


@dataclass(frozen=True)
class Spell:
    """A time in which the sensors' conditions last, while the same things keep happening."""

    length: int
    conditions: dict[str, str]
    first: tuple[str, ...]
    """The calls that come before it."""
    habits: dict[str, tuple[int, int]]
    """For each thing that happens: every so many samples, and for how many."""
    glitch: str = "healthy"


_CALLS = ["acknowledge"] * 3 + ["enable_all"] * 3 + ["enable", "inhibit", "reboot", "update"]
_HABITS = ["glitch"] * 3 + ["missed", "inhibit", "relay_off"] * 2
_HABITS += ["reboot", "acknowledge", "enable", "enable_same"]


def life(setup, seed, samples):
    rng = random.Random(seed)
    calls = _CALLS + ["relearn"] * ("learner" in setup.sensors)
    while samples > 0:
        first = tuple(rng.choices(calls, k=rng.choice([0, 1, 1, 2, 3])))
        if rng.random() < 0.12:
            spells = _quiet_time(setup, rng)
        else:
            conditions = {
                name: rng.choice(_CONDITIONS.get(name, _OTHER_CONDITIONS))
                for name in setup.sensors
                if rng.random() < 1.1 / len(setup.sensors)
            }
            habits = {}
            for habit in rng.choices(_HABITS, k=rng.choice([0, 1, 1, 2])):
                period = rng.choice([3, 5, 8, 9, 24, 50, 96])
                long = rng.choice([1, 1, 1, 2]) if habit != "glitch" else 1
                if habit in ("inhibit", "relay_off"):
                    long = rng.randint(1, period // 3 if habit == "inhibit" else period)
                habits[habit] = period, long
            glitch = rng.choice(["healthy", "healthy", "low", "high", "dead_low", "dead_high"])
            length = rng.choice([1, 3, 12, 40, 150, 300, 500])
            spells = [Spell(length, conditions, first, habits, glitch)]
        samples -= sum(spell.length for spell in spells)
        yield from spells


def _quiet_time(setup, rng):
    """Long enough for all to be forgotten; then one glitch or one dropout, and more quiet."""
    if rng.random() < 0.5:
        odd = {rng.choice(setup.sensors): rng.choice(["extreme", "low", "dead_low", "dead_high"])}
        event = Spell(1, odd, (), {})
    else:
        event = Spell(rng.choice([1, 2, 5, 9]), {}, (), {"missed": (1, 1)})
    quiet = Spell(330, {}, ("enable_all",), {})
    return [quiet, Spell(12, {}, ("acknowledge",), {}), event, Spell(30, {}, (), {})]
