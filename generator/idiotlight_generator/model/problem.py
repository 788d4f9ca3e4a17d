"""All that the solver sees: the signals, their two populations, the stakes and the budget."""

from dataclasses import dataclass, fields, replace
from itertools import product

import numpy as np

from ..common.arrays import Floats
from ..common.errors import InputError
from ..spec import units
from ..spec.tables import Decision, Fault, Population
from ..theory.gaussian import Gaussian
from ..theory.stakes import Stakes
from .moments import Moments, class_moments
from .rows import Rows
from .sensors import Sensor

IMPOSSIBLE = 1e-9
"""Once in three years at 10 Hz."""
_SPARE = 0.01
"""The share of a budget that a guard may spend unasked."""
_ACCURACY = 0.01
"""Of the narrowest standard deviation: moving a boundary so little changes no figure."""


@dataclass(frozen=True)
class Course:
    """How a fault shows in time. It grows for `over` samples; a signal that follows its sensor then
    forgets all but a share `kept` of it, in about `memory` samples."""

    over: int = 1
    kept: float = 1.0
    memory: float = 1.0

    def at(self, samples: Floats) -> Floats:
        """As a share of the whole fault, so many samples after its start."""
        grown, since = np.minimum(samples, self.over), np.maximum(samples - self.over, 0)
        fresh = -self.memory * np.expm1(-grown / self.memory) * np.exp(-since / self.memory)
        return np.asarray((self.kept * grown + (1 - self.kept) * fresh) / self.over)

    def means(self, times: Floats, windows: Floats) -> Floats:
        """Over each window that ends at each time; minus infinity if it starts before the fault."""
        so_far = np.r_[0, np.cumsum(self.at(times) * np.diff(times, prepend=0))]
        before = np.interp(times - windows[:, None], np.r_[0, times], so_far, left=np.inf)
        return np.asarray((so_far[1:] - before) / windows[:, None])

    @property
    def peak(self) -> float:
        return float(self.at(np.array(self.over, float)))


AT_ONCE = Course()


@dataclass(frozen=True)
class Schedule:
    """What is asked of a check over time. Times are in its own samples; None leaves one open."""

    sample_rate: float
    between: float | None
    """Its false alarms, on average."""
    budget: str
    """The same, as a message should quote it."""
    detect_within: str | float | None
    """As the spec gives it."""
    filter: str
    on_delay: int | None
    off_delay: int | None
    hysteresis: float | None
    autocorrelation: float | None
    confirm: int
    stuck: int

    @property
    def deadline(self) -> int | None:
        """`detect_within`, in whole samples."""
        if self.detect_within is None:
            return None
        return max(units.whole_samples(self.detect_within, self.sample_rate), 1)


@dataclass(frozen=True, eq=False)
class Question:
    """One check to solve, before its populations are fitted."""

    signals: tuple[Sensor, ...]
    stated_normal: Population | None
    stated_fault: Fault | None
    """Logs stand in for a population that is None; for the fault, so do the sensors' limits."""
    decision: Decision
    schedule: Schedule | None
    course: Course = AT_ONCE
    alone: bool = False
    """Whether the check is the whole alarm, so that it is solved with the sensors' own guards."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(Question):
    normal: Gaussian
    fault: Gaussian
    prior: float | None
    rows: Rows | None = None
    healthy: Moments | None = None
    """The normal rows of the logs."""

    @property
    def prices(self) -> list[float]:
        """The fee for reading each signal."""
        return [signal.stated.fee for signal in self.signals]

    @property
    def stakes(self) -> Stakes | None:
        cost = self.decision.cost
        return Stakes(self.prior, cost) if cost and self.prior else None

    @property
    def samples_between_false_alarms(self) -> float | None:
        return self.schedule.between if self.schedule else None

    @property
    def shift(self) -> Floats:
        """By how much the whole fault moves each reading, before any signal forgets some of it."""
        return (self.fault.mean - self.normal.mean) / self.course.peak

    @property
    def is_left_to_solver(self) -> bool:
        """Whether the spec gives only a budget, and leaves the filter and its levels open."""
        stream = self.schedule
        if not (stream and stream.between) or self.decision != Decision():
            return False
        return stream.filter == "auto" and stream.on_delay is None and stream.hysteresis is None

    @property
    def budget(self) -> float | None:
        """The chance of a false alarm that one reading is allowed, if there are no costs."""
        between = self.samples_between_false_alarms
        if self.stakes or self.decision.max_false_alarm or not between:
            return self.decision.max_false_alarm
        return 1 / between

    @property
    def impossible(self) -> float:
        """A chance so small that healthy equipment is taken never to give such a reading."""
        return min(IMPOSSIBLE, (self.budget or 1.0) * _SPARE)

    def fees(self, second_tests: float = 1.0) -> float:
        """Per reading, if that share of readings takes the sensors after the first."""
        first, *later = self.prices
        return first + second_tests * sum(later)

    def units(self, population: Gaussian) -> list[Gaussian]:
        """The population as each unit at the ends of the tolerances reads it."""
        pairs = zip(self.signals, population.mean, strict=True)
        ways = [sorted({-signal.leeway(mean), signal.leeway(mean)}) for signal, mean in pairs]
        if not any(map(any, ways)):
            return [population]
        gain = np.array([1 + signal.tolerance[1] for signal in self.signals])
        cov = population.cov * np.outer(gain, gain)
        return [Gaussian(population.mean + np.array(way), cov) for way in product(*ways)]

    @property
    def steps(self) -> Floats:
        """The physical size of a code; on a curve, the coarser of those at the two means."""
        means = zip(self.signals, self.normal.mean, self.fault.mean, strict=True)
        return np.array([max(c.step(normal), c.step(fault)) for c, normal, fault in means])

    @property
    def tolerance(self) -> float:
        """The accuracy promise, in codes."""
        roots = (p.root / self.steps[:, None] for p in (self.normal, self.fault))
        return max(1.0, _ACCURACY * min(float(np.linalg.svdvals(root)[-1]) for root in roots))


def pose(question: Question, rows: Rows | None = None) -> Problem:
    signals, stated = question.signals, question.stated_normal
    prior, healthy = question.decision.prior, None
    if rows:
        healthy = class_moments(rows, signals, fault=False)
        normal = healthy.gaussian(signals)
    else:
        assert stated
        normal = Gaussian(np.array(stated.mean), _covariance("normal", stated))
    if rows and rows.labelled:
        fault = class_moments(rows, signals, fault=True).gaussian(signals)
        prior = prior or rows.faults / len(rows)
    else:
        fault = _stated_fault(question, normal)
    if question.course.kept < 1:
        shown = normal.mean + question.course.peak * (fault.mean - normal.mean)
        fault = replace(fault, mean=shown)
    asked = {each.name: getattr(question, each.name) for each in fields(Question)}
    problem = Problem(**asked, normal=normal, fault=fault, prior=prior, rows=rows, healthy=healthy)
    _check_ranges(problem)
    return problem


def _stated_fault(question: Question, normal: Gaussian) -> Gaussian:
    fault = question.stated_fault
    if not fault:
        limits = zip((signal.limit for signal in question.signals), normal.mean, strict=True)
        return replace(normal, mean=np.array([m if at is None else at for at, m in limits]))
    mean = np.array(fault.mean or fault.shift) + (normal.mean if fault.shift else 0)
    spread = fault.sigma or fault.covariance
    return Gaussian(mean, _covariance("fault", fault) if spread else normal.cov)


def _covariance(key: str, population: Population) -> Floats:
    if population.covariance:
        key += ".covariance"
        cov = np.array(population.covariance)
    else:
        key += ".correlation"
        sigma, given = np.array(population.sigma), population.correlation
        correlation = np.array([[1, given], [given, 1]] if isinstance(given, float) else given)
        if given is None:
            correlation = np.eye(len(sigma))
        if not np.allclose(np.diag(correlation), 1):
            raise InputError(f"{key} must have ones on its diagonal")
        cov = correlation * np.outer(sigma, sigma)
    if (np.diag(cov) > 0).all():
        correlation = cov / np.sqrt(np.diag(cov)) / np.sqrt(np.diag(cov))[:, None]
        if not np.allclose(correlation, correlation.T, rtol=0, atol=1e-9):
            raise InputError(f"{key} is not symmetric")
        if np.linalg.eigvalsh(correlation)[0] > 1e-12:
            return np.asarray((cov + cov.T) / 2)
    raise InputError(f"{key} is not positive definite: no readings can vary together like that")


def _check_ranges(problem: Problem) -> None:
    for i, signal in enumerate(problem.signals):
        low, high = signal.bounds
        for key, population in (("normal", problem.normal), ("fault", problem.fault)):
            mean, sigma = population.mean[i], population.sigma[i]
            if not low <= mean <= high and problem.rows and key == "normal":
                raise InputError(f"the logs put {signal.name} outside its range; check its curve")
            if not (problem.rows and problem.rows.labelled) and not low <= mean <= high:
                raise InputError(
                    f"{key}.mean puts {signal.name} at {mean:g}, outside its range of "
                    f"{low:g} to {high:g}; values are physical, not codes"
                )
            if not 1e-12 * (high - low) <= sigma <= 1e3 * (high - low):
                raise InputError(
                    f"{key}.sigma of {signal.name} is {sigma:g}, out of all proportion to its "
                    f"range of {low:g} to {high:g}; check the unit"
                )
        valid, mean = signal.stated.valid, problem.normal.mean[i]
        if valid and not valid[0] <= mean <= valid[1]:
            raise InputError(f"sensor.{signal.name}.valid leaves out the normal mean, {mean:g}")
