"""What a light that fails safe must do, judged only from its calls and its answers.

It is no twin of the firmware. It keeps the least that a rule can have gathered, and says what must
show by then; and the most that can have happened, and says what must not.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from fail_safe_lives import EXACT, LEARN, LIMIT, RAMP, STEADY, WINDOW, Rule
from idiotlight import Level

SHOWN = (Level.ALARM, Level.SENSOR_FAULT)
QUIET = 320
"""Healthy samples after which every rule here, and the sensors' health, has forgotten the past."""
_LAG = {"rms": 2 * WINDOW, "rate": 3 * WINDOW}
"""The samples that a signal may take to follow a change, or to be ready after a pause."""
_SOLVED_TIME = {3: 90, 30: 12}
"""By the fault's shift, of 1 or 10 sigmas. A sum of log odds needs 28 samples for the first."""


class Breach(AssertionError):
    pass


@dataclass
class Tally:
    """One rule's past."""

    least: Counter = field(default_factory=Counter)
    """For each sensor, the least of the rule's time that has run."""
    inside: Counter = field(default_factory=Counter)
    odd: int = 0
    """Samples that were not plainly healthy, since the last quiet time."""
    calm: int = 0
    active: bool = False
    latched: bool = False
    may_be_latched: bool = False
    learned: int = 0
    ran: bool = True


class Oracle:
    def __init__(self, setup):
        self.enabled = {rule.name for rule in setup.rules}
        self.tallies = {name: Tally() for name in (*self.enabled, "limit")}
        self.acknowledged = self.fault_latched = self.fault_may_be_latched = False
        self.level = Level.UNKNOWN
        self.clean, self.dirty, self.dropouts, self.only_dropouts = 0, 0, 0, True
        self.checked = set()
        self.update(setup)

    def update(self, setup):
        """New firmware keeps latches and baselines, and may drop everything else."""
        self.setup, self.paused, self.relay_on, self.missed = setup, setup.startup, 0, 0
        limit = Rule("limit", "limit", setup.limited, setup.confirm, LIMIT, latch=setup.latch)
        self.rules = [*setup.rules, *[limit] * bool(setup.limited)]
        self.lasted, self.strayed, self.steady = Counter(), Counter(), Counter()
        self.conditions = {}
        for tally in self.tallies.values():
            tally.least.clear()
            tally.active = tally.latched
            tally.learned *= tally.learned > LEARN + 1

    def acknowledge(self):
        self.acknowledged, self.fault_latched = True, False
        for tally in self.tallies.values():
            tally.latched = False

    def enable(self, names):
        self.enabled = set(names)
        for rule in self.setup.rules:
            if rule.name not in names:
                self.tallies[rule.name].least.clear()
                self.tallies[rule.name].active &= self.tallies[rule.name].latched

    def relearn(self):
        for rule in self.rules:
            if rule.kind == "baseline":
                tally = self.tallies[rule.name]
                tally.learned, tally.active = 0, tally.latched
                tally.least.clear()

    def may_learn(self, relay):
        """Whether the next sample may rightly go into the baseline, and so must be healthy."""
        return any(
            rule.kind == "baseline"
            and self.tallies[rule.name].learned <= LEARN + 1
            and rule.name in self.enabled
            and not self.paused
            and (relay or not rule.gated)
            for rule in self.rules
        )

    def demand(self, premise, holds, promise, whose=""):
        if premise:
            self.checked.add((promise, whose))
            if not holds:
                raise Breach(f"{promise}{whose and ': '}{whose}")

    def sample(self, conditions, values, relay, level, active):
        """`conditions` and `values` are empty for a missed sample."""
        self.missed = 0 if values else self.missed + 1
        if values:
            self.relay_on = self.relay_on + 1 if relay else 0
        for name, condition in conditions.items():
            same = condition == self.conditions.get(name) and not (
                condition == "rising" and values[name] < 10 + 80 / RAMP
            )
            self.steady[name] = self.steady[name] + 1 if same else 0
        self.conditions |= conditions
        for rule in self.rules:
            self._rule(rule, conditions, values, relay, level, rule.name in active)
        self._dead_sensors(conditions, level)
        self._sensor_faults(conditions, level)
        self.paused, self.acknowledged, self.level = max(self.paused - 1, 0), False, level

    def _rule(self, rule, conditions, values, relay, level, active):
        tally, demand = self.tallies[rule.name], self.demand
        optional = rule.kind != "limit"
        disabled = optional and rule.name not in self.enabled
        paused = optional and self.paused > 0
        gated_off = rule.gated and bool(values) and not relay
        settled = not rule.gated or (self.relay_on > rule.settle + 1 and bool(values))
        stopped, runs = disabled or paused or gated_off, settled and not (disabled or paused)
        valid = {name: value for name, value in values.items() if self._valid(name, value)}

        if self.acknowledged and not runs:
            tally.least.clear()
        due = False
        for name in () if disabled else rule.sensors:
            due |= self._gather(rule, tally, name, valid.get(name), paused, runs)
        tally.ran = runs
        # A baseline may wait for a sensor fault to end, and an alarm can hide one.
        sound = level not in SHOWN or (self.clean > QUIET / 2 and not self.fault_may_be_latched)
        tally.learned += runs and sound and rule.sensors[0] in valid
        healthy = all(conditions.get(name) == "healthy" for name in rule.sensors)
        tally.calm = tally.calm + runs if healthy else 0
        tally.odd = 0 if tally.calm >= QUIET else tally.odd + (not healthy)

        onset, name = active and not tally.active, rule.name
        fresh = onset and not tally.may_be_latched
        demand(due, active, "a lasting fault shows", name)
        demand(tally.latched, active, "only acknowledge ends a latch", name)
        demand(active and not rule.warns, level == Level.ALARM, "an alarm lights the lamp", name)
        demand(active and rule.warns, level >= Level.WARNING, "a warning shows", name)
        if self.acknowledged:
            demand(stopped and rule.latch, not active, "acknowledge ends a stopped rule", name)
            tally.may_be_latched = False
        elif tally.active and not disabled:
            # A window may end on a missed sample, and be judged by its others.
            blind = paused or (rule.kind != "rms" and not valid.keys() & rule.sensors)
            demand(blind and optional, active, "no reading, or a pause, ends no alarm", name)
        demand(stopped and not tally.active, not fresh, "a stopped rule cannot come on", name)
        demand(tally.odd == 1, not fresh, "one glitch trips nothing", name)
        if rule.kind == "bounds":
            demand(fresh, tally.odd >= rule.time, "a rule waits for its time", name)
        demand(not tally.odd and not tally.may_be_latched, not active, "health is dark", name)
        tally.latched |= onset and rule.latch and (fresh or not self.acknowledged)
        tally.may_be_latched |= active and rule.latch and tally.odd > 0
        tally.active = active

    def _valid(self, name, value):
        low, high = self.setup.valid.get(name, (0, 100))
        return low <= value <= high

    def _gather(self, rule, tally, name, value, paused, runs):
        """Moves on the least that the rule has gathered, and says if it must now be on."""
        lag, least = _LAG.get(rule.kind, 0), tally.least[name]
        full = _SOLVED_TIME[rule.shift] if rule.kind == "solved" else rule.time
        full = rule.points[0][1] if rule.kind == "curve" else full
        # What a paused sample takes off. A sum of log odds runs down faster than `full` suggests.
        step = {"curve": 1.1, "solved": 3}.get(rule.kind, 1)
        gain = 0 if value is None else self._gain(rule, name, value)
        if paused:
            least = max(least - step, 0) if not lag else max(min(least, 0), least - 1)
            if lag and tally.ran:
                least = max(least - 2 * lag, -lag)
        elif value is None:
            # A signal may lose a window or start again; a limit needs its samples in a row.
            least = -lag if lag or rule.kind == "limit" else least
        elif lag and (self.steady[name] < lag or gain is None or gain <= 0):
            least = -lag
        elif not runs:
            # An alarm that is on may still be cleared by its readings.
            cleared = tally.active and (gain is None or gain < 0)
            least = 0 if cleared else least - WINDOW * (lag > 0 and tally.ran)
            if rule.gated and self.relay_on and (gain is None or gain < 0):
                least = 0
        elif gain is None:
            tally.inside[name] += 1
            restarts = tally.inside[name] >= self.setup.confirm or full <= 10
            least = 0 if restarts or rule.kind == "limit" else least
            if rule.kind == "solved":
                least = max(least - full / 4, 0)
        else:
            tally.inside[name] *= gain <= 0
            least = max(least + gain, -lag)
        if rule.kind == "baseline" and tally.learned <= LEARN + 1:
            least = 0
        tally.least[name] = min(least, full + lag)
        return runs and gain is not None and gain > 0 and least >= full + lag

    def _gain(self, rule, name, value):
        """What a reading adds to the rule's time. None is a reading that may restart it."""
        condition = self.conditions[name]
        # A rail may count as a reading or as invalid, unless `valid` says which.
        sure = name in self.setup.valid or 0 < value < 100
        if rule.kind in ("rms", "rate"):
            return 1 if condition == {"rms": "shaking", "rate": "rising"}[rule.kind] else None
        if rule.kind == "curve":
            readings, times = zip(*rule.points, strict=True)
            if value < readings[0]:
                return -1.1 * times[0] / (rule.cool or times[0])
            return 0.9 * sure * times[0] / np.exp(np.interp(value, readings, np.log(times)))
        if rule.kind == "solved":
            return int(sure) if value > STEADY["healthy"] + rule.shift - 1 else None
        above, below = (65, None) if rule.kind == "baseline" else (rule.above, rule.below)
        if (above and value > above) or (below and value < below):
            return int(sure) if sure or rule.kind != "limit" else None
        between = (above and value > 62) or (below and value < 38)
        return -1 if rule.has_clear and between else None

    def _dead_sensors(self, conditions, level):
        setup = self.setup
        minute, confirm = max(int(60 * setup.rate), 10), setup.confirm
        for name, condition in conditions.items():
            if condition == "healthy" and not self.lasted[name]:
                continue
            users = [rule for rule in setup.rules if name in rule.sensors]
            # A rule on an RMS runs only once a whole window has passed after `settle`.
            waits_for = (r.settle + confirm + WINDOW * (r.kind == "rms") for r in users if r.gated)
            excused = any(self.relay_on <= wait for wait in waits_for)
            at_rails = setup.valid.get(name) == (0, 100)
            waits = {"frozen": setup.stuck and setup.stuck + confirm}
            waits |= dict.fromkeys(("dead_low", "dead_high"), 0 if at_rails else minute)
            waits["clipping"] = minute + 10 * WINDOW
            for kind, wait in waits.items():
                key = name, kind
                if condition == kind:
                    self.strayed[key] = 0
                    self.lasted[key] += not excused
                    due = wait and not excused and self.lasted[key] >= wait
                    self.demand(due, level in SHOWN, f"a {kind.split('_')[0]} sensor shows", name)
                elif self.lasted[key]:
                    # One stray sample does not hide a dead sensor, though it may delay it.
                    self.strayed[key] += 1
                    lone = self.strayed[key] == 1 and kind.startswith("dead") and wait > 20
                    self.lasted[key] = max(min(self.lasted[key], wait) - 6, 0) if lone else 0
            self.lasted[name] = any(self.lasted[name, kind] for kind in waits)

    def _sensor_faults(self, conditions, level):
        demand, failed = self.demand, level == Level.SENSOR_FAULT
        if conditions and not {*conditions.values()} & {*EXACT, "clipping"}:
            self.clean += 1
        else:
            self.dropouts += self.clean > 0 or not self.dirty
            self.only_dropouts &= not conditions
            self.clean, self.dirty = 0, self.dirty + 1
        if self.clean >= QUIET:
            self.dirty, self.dropouts, self.only_dropouts = 0, 0, True
        if self.acknowledged:
            self.fault_may_be_latched = False
        free = not self.fault_may_be_latched
        short = self.dropouts == 1 and self.only_dropouts and self.clean >= 10
        demand(self.missed >= self.setup.confirm, level in SHOWN, "failed reads show")
        demand(self.fault_latched, level in SHOWN, "only acknowledge ends a latched sensor fault")
        lone = self.dirty == 1 and self.level not in SHOWN
        demand(free and lone, not failed, "one glitch is no sensor fault")
        demand(free and short, not failed, "one dropout is short")
        demand(free and not self.dirty, not failed, "sound sensors show no fault")
        if self.setup.latch_sensor_fault:
            self.fault_latched |= failed and self.level not in SHOWN
            self.fault_may_be_latched |= level in SHOWN and self.dirty > 1
