"""What the commands answer with. Each is also, field for field, their `--json`."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from idiotlight_generator.model.logged import Account
from idiotlight_generator.solve.rules.counts import RuleCounts
from idiotlight_generator.solve.what_if import WhatIf
from idiotlight_sim.backends.calls import FunctionCost
from idiotlight_sim.trial.results import Response, Trial

from .heard import Spectrum

Basis = Literal["exact", "estimate", "extrapolated", "held_out", "replayed", "withheld"]
"""Exact or estimated on the stated model; extrapolated from a fit; counted on held-out rows or on
the fit's own; or withheld because the logs contradict the model."""


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    action: str


@dataclass(frozen=True)
class Optimum:
    """The strategy's best rule over all real readings, with no guards and no rounding."""

    cost: float | None
    p_false_alarm: float | None
    p_miss: float | None
    basis: Basis
    thresholds: list[float]
    d_prime: float | None
    log_lr_threshold: float | None = None
    implied_cost_ratio: float | None = None
    """Under a budget: the weight of a false alarm over that of a miss, base rates included."""
    weights: list[float] | None = None
    p_second_test: float | None = None
    regions: list[Band] | None = None
    outcome_table: list[list[float]] | None = None
    """Triage, for normal then fault: quiet on first, after second; alarm after, on first."""


@dataclass(frozen=True)
class Shipped:
    """One reading through the emitted integer routine, guards included."""

    cost: float | None
    p_false_alarm: float
    p_miss: float | None
    basis: Basis
    sensitivity: float | None
    specificity: float
    positive_predictive_value: float | None
    negative_predictive_value: float | None
    p_warning: float
    p_sensor_fault: float
    """Both on normal readings."""
    p_second_test: float | None
    p_false_alarm_error: float | None = None
    p_miss_error: float | None = None
    """Standard errors, where the basis is an estimate."""


@dataclass(frozen=True)
class Outcome:
    name: str
    conditional: float
    joint: float | None
    cost_share: float | None


@dataclass(frozen=True)
class FilterOption:
    filter: str
    setting: str
    samples_to_false_alarm: float | None
    samples_to_detect: float | None
    samples_to_detect_99: float | None


@dataclass(frozen=True)
class StreamFigures(FilterOption):
    basis: Basis
    method: str
    false_alarm_error: float | None
    """One standard error, as a share of `samples_to_false_alarm`, where that was measured."""
    false_alarms_per_day: float | None
    false_alarms_per_year: float | None
    sample_rate: float
    autocorrelation: float
    autocorrelation_range: tuple[float, float]
    """The figures are the worst over this range; `autocorrelation` is where false alarms are."""
    samples_to_sensor_fault: float
    """On healthy equipment. With logs it is counted, and infinite if they show none."""
    share_caught: float
    """Of faults as stated. The delays are of those, from the fault's start."""
    fault_over: int
    """Samples in which the fault develops."""
    margin: dict[str, float]
    """How far each healthy reading may shift, all together, before the budget breaks."""
    limits: list[LimitFigures]
    off_delay: int
    latch: bool
    options: list[FilterOption]
    """Each filter's fastest setting within the budget; all but the chosen one are estimates."""


@dataclass(frozen=True)
class LimitFigures:
    """The false alarms of one sensor's limit by itself."""

    sensor: str
    samples_to_false_alarm: float
    basis: Basis


@dataclass(frozen=True)
class Replayed:
    samples: int
    true_alarms: int | None
    false_alarms: int | None
    misses: int | None
    true_quiet: int | None
    sensitivity: float | None
    specificity: float | None
    accuracy: float | None
    accuracy_at_prior: float | None
    cost: float | None
    alarms: int
    onsets: int
    false_onsets: int | None
    events: int | None
    events_detected: int | None
    events_already_lit: int | None
    mean_delay: float | None
    """Samples from the start of each other detected event to its first alarm."""
    second_tests: int
    warnings: int
    sensor_faults: int
    skipped: int
    invalid: int
    """Rows that were played as a failed read, being missing or far out of range."""
    unlabelled: int
    """Rows that were played, but not counted."""
    assumed_healthy: bool = False
    """Whether the logs have no labels, and were counted as the spec's own healthy logs are."""
    first_alarms: dict[str, str] = field(default_factory=dict)
    """From `replay`: for each file in which the light came on, how far into it."""
    rules: dict[str, RuleCounts] = field(default_factory=dict)
    spectra: dict[str, Spectrum] = field(default_factory=dict)
    """From `replay`: for each rule that judges bands together, which of them moved."""


@dataclass(frozen=True)
class ThresholdRow:
    threshold: float
    sensitivity: float
    specificity: float
    cost: float | None
    chosen: bool


@dataclass(frozen=True)
class LogEvidence:
    basis: Basis
    method: str
    counts: Replayed
    p_false_alarm_interval: tuple[float, float]
    p_miss_interval: tuple[float, float] | None
    cost_interval: tuple[float, float] | None
    """All 95%, from the spread between blocks of time."""
    provable: str
    findings: list[str]
    roc_area: float | None = None
    thresholds: list[ThresholdRow] = field(default_factory=list)


@dataclass(frozen=True)
class Solved:
    """One solved check."""

    name: str
    strategy: str
    use: list[str]
    reads: list[str]
    """Those sensors in `use` that the rule does not ignore."""
    tuning: str
    why: str
    prior: float | None
    optimum: Optimum
    shipped: Shipped
    always_cost: float | None
    never_cost: float | None
    guard_cost: float | None
    """What guards and rounding add to the optimum's cost."""
    light: list[str]
    """When the light comes on, in words."""
    margin: list[str]
    assumes: list[str]
    read: Account | None
    """What was read of the logs."""
    region: list[str]
    outcomes: list[Outcome]
    what_if: list[WhatIf]
    stream: StreamFigures | None
    logs: LogEvidence | None
    notes: list[str]
    defect: str | None
    """Why `build` would refuse it."""
    shortfall: str | None
    """Which of the spec's goals is not met: `detect_within`, or a `valid` that defeats it."""
    trial: Trial | None = None
    """For a spec that names no rules: what the lamp does for each fault."""


@dataclass(frozen=True)
class Proven:
    """What healthy logs show of a rule's false alarms. Times are in calls of `step`."""

    budget: float
    """The time between them that the rule was designed for."""
    held_out: float
    onsets: int
    share_lit: float
    """In so much of the logs, each part judged by a rule that was fitted to the others."""
    needed: float
    """So long without one would prove the budget, with 95% confidence."""
    samples_to_detect: float | None = None
    samples_to_detect_99: float | None = None
    """Of the stated fault, if there is one, added to the logs: on average, and for 99% of them."""


@dataclass(frozen=True)
class RuleFigures:
    name: str
    bit: int
    level: str
    latch: bool
    light: list[str]
    """When it comes on, in words."""
    checks: dict[str, Solved]
    """A solved rule's figures: one set, or with `change`, one for each signal and way."""
    samples_to_false_alarm: float | None
    """In calls of `step`; None for a stated rule, or where the logs allow no figure."""
    warns_if: list[str]
    """When its residual warns by itself, in words."""
    runs_while: list[str]
    """Its `when`, in words."""
    gross: list[str]
    """When a rule that is solved for one fault comes on for a far worse one, in words."""
    proven: Proven | None
    """For a rule whose timers were drawn from logs, in place of a filter."""
    watches: list[str]
    runs_only: str | None
    """Its `when` and `settle`."""
    remarks: list[str]
    """For a stated rule: those of its sentences that the table does not hold."""


@dataclass(frozen=True)
class AlarmFigures:
    """The whole light. For a spec that names no rules, `solve` answers with its one check's."""

    name: str
    sample_rate: float | None
    rules: list[RuleFigures]
    signals: dict[str, str]
    """What each is, in words."""
    sensor_faults: list[str]
    unguarded: list[str]
    exceptions: list[str]
    """When the rules cannot light it, in words."""
    samples_to_false_alarm: float | None
    false_alarms_per_year: float | None
    """Of all solved rules together."""
    read: Account | None
    logs: Replayed | None
    notes: list[str]
    defect: str | None
    shortfall: str | None
    named: bool
    """Whether its rules have names of their own."""
    budget: float | None
    """Samples between the false alarms of the whole light that the spec asks for."""
    sensors: list[str]
    learns: list[str]
    """The signals that each unit learns."""
    trial: Trial | None
    """What the lamp does for each fault; None if it judges each reading by itself."""

    @property
    def unnamed(self) -> Solved | None:
        """The one check of a spec that names no rules."""
        if self.named:
            return None
        (check,) = self.rules[0].checks.values()
        return replace(check, trial=self.trial, shortfall=self.shortfall)


NONE_COUNTED = "at most (none counted)"


@dataclass(frozen=True)
class Side:
    """One spec of two that are compared. A figure that nothing can give is None."""

    spec: str
    false_alarms_per_year: float | None
    false_alarms_basis: str
    healthy_share_lit: float | None
    seconds_to_detect: float | None
    share_caught: float | None
    margin: dict[str, float] | None
    """From healthy readings to the nearest steady ones that alarm, toward the fault."""
    core: str
    worst_call: int | None
    flash: int | None
    responses: list[Response | None]
    """To each fault that either spec is for, in the same order for both."""


@dataclass(frozen=True)
class Versus:
    judged_on: str
    sides: list[Side]
    labelled: bool
    """Whether `seconds_to_detect` and `share_caught` are of faults in the logs."""
    notes: list[str]


@dataclass(frozen=True)
class Explained:
    codes: dict[str, int]
    density_normal: float | None
    density_fault: float | None
    log10_lr: float | None
    posterior: float | None
    cost_of_alarm: float | None
    cost_of_quiet: float | None
    level: str
    reason: str
    gauge: int
    screen: str | None
    samples_to_alarm: int | None
    """With [stream]: how long `step` takes if the reading stays exactly so, up to a million."""
    steady_level: str | None = None
    seconds_to_alarm: float | None = None
    rules: list[str] = field(default_factory=list)
    """With [stream]: what the light then shows, and which rules are on."""


@dataclass(frozen=True)
class Verified:
    passed: bool
    inputs: int
    exhaustive: bool
    differing: int
    worst_distance: float
    tolerance: float
    """Both in codes."""
    steps: int
    """Calls of the stateful functions that were checked."""
    failure: str | None
    on: str = "host"
    identical: int = 0
    """Calls on which that core or board gave the host's answer, bit for bit."""
    functions: list[FunctionCost] = field(default_factory=list)
    state_bytes: int | None = None
    signal_error: float | None = None
    """With [[signal]]: the farthest that one lay from its float twin, in its own codes."""


@dataclass(frozen=True)
class Built:
    files: list[Path]
    changed: list[Path]
    """Those that were written; with `check`, those that are stale."""
    verified: Verified | None
    notes: list[str] = field(default_factory=list)
