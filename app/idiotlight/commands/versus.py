"""Two specs side by side, on the same logs or the same model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from idiotlight_generator.common.errors import InputError
from idiotlight_generator.logs import find_logs
from idiotlight_generator.model.answers import Level
from idiotlight_generator.model.logged import Logged, read_rows
from idiotlight_generator.model.problem import Problem
from idiotlight_generator.model.rows import Progress
from idiotlight_generator.solve.counts import replay
from idiotlight_generator.solve.steady import onset_along
from idiotlight_generator.spec import Spec, blaming, units
from idiotlight_generator.spec.checks import need
from idiotlight_generator.spec.quantities import contradict
from idiotlight_generator.theory.gaussian import Gaussian
from idiotlight_generator.theory.intervals import poisson_interval
from idiotlight_sim.trial.results import Response
from idiotlight_sim.trial.rivals import answer, challenges

from ..results import NONE_COUNTED, Side, Versus
from .building import function_costs
from .figures import figures
from .making import Made, make

_HEALTHY_SAMPLES, _ENOUGH = 50_000_000, 200
"""Of synthetic noise, unless it gives so many false alarms sooner."""


@dataclass(frozen=True, eq=False)
class Model:
    """One spec's word on healthy and faulty readings."""

    owner: Made
    problem: Problem

    def seen_by(self, made: Made, population: Gaussian) -> Gaussian | None:
        """In the order of that alarm's sensors, if it says something of each."""
        names = [signal.name for signal in self.problem.signals]
        wanted = [sensor.name for sensor in made.alarm.sensors]
        return (
            population.marginal([names.index(n) for n in wanted])
            if set(wanted) <= set(names)
            else None
        )


def versus(specs: Sequence[Spec], patterns: Sequence[str], progress: Progress) -> Versus:
    for spec in specs:
        with blaming(spec.path):
            need(spec.stream, "has no [stream], so it has no delay to compare; add its sample_rate")
    alarms = [make(spec, progress) for spec in specs]
    _refuse_other_units(alarms)
    progress("comparing", 0, 0)
    model = next(filter(None, map(_model, reversed(alarms))), None)
    fitted = next((a.spec for a in reversed(alarms) if a.spec.logs), None)
    paths = find_logs(patterns, Path()) if patterns else []
    if fitted and fitted.logs and not paths:
        paths = find_logs(fitted.logs.files or (), fitted.path.parent)
    need(
        paths or model,
        "neither spec says what healthy readings are; name some logs to play through both",
    )
    # Either spec may say how the logs are labelled and laid out, and both are judged by that.
    data = next((a.spec.data for a in reversed(alarms) if a.spec.data), None)
    core = next((a.spec.target for a in reversed(alarms) if a.spec.target != "portable"), "avr")
    sides, notes, faults = [], list[str](), challenges([made.tester for made in alarms])
    for made in alarms:
        with blaming(made.spec.path):
            spec = made.spec.model_copy(update={"data": data})
            logged = (
                read_rows(paths, made.alarm.sensors, spec, progress, label_optional=True)
                if paths
                else None
            )
        if logged and not logged.rows.labelled:
            notes.append("Every row counts as healthy; if some are not, --set data.label=COLUMN.")
        tried = [answer(made.tester, fault, logged.rows if logged else None) for fault in faults]
        sides.append(_side(made, logged, model, core, notes, tried))
    if not paths:
        assert model
        return Versus(f"the Gaussian model of {model.owner.spec.path.name}", sides, False, notes)
    if fitted and not patterns:
        notes.append(
            "These are the logs of a fit, which flatter it; name others for a fairer test."
        )
    return Versus(
        paths[0].name if len(paths) == 1 else f"{len(paths)} logs",
        sides,
        bool(logged and logged.rows.faults),
        list(dict.fromkeys(notes)),
    )


def _refuse_other_units(alarms: Sequence[Made]) -> None:
    """Both are given the same numbers, which must then mean the same."""
    first, *others = alarms
    stated = {sensor.name: sensor.unit for sensor in first.alarm.sensors}
    for made in others:
        for sensor in made.alarm.sensors:
            need(
                not contradict(unit := stated.get(sensor.name, ""), sensor.unit),
                f"{sensor.name} is in {unit} in {first.spec.path}, but in {sensor.unit} in "
                f"{made.spec.path}; state both in one unit",
            )


def _model(made: Made) -> Model | None:
    direct = (c for c in made.alarm.checks if not any(source.derived for source in c.inputs))
    return next(
        (Model(made, made.solved[c.name].problem) for c in direct if c.name in made.solved), None
    )


def _side(
    made: Made,
    logged: Logged | None,
    model: Model | None,
    core: str,
    notes: list[str],
    tried: list[Response | None],
) -> Side:
    assert made.alarm.timers
    rate, lit, caught, delay = made.alarm.timers.sample_rate, None, None, None
    normal = model and model.seen_by(made, model.problem.normal)
    fault = model and model.seen_by(made, model.problem.fault)
    if logged:
        counts = replay(made.compiled, logged.rows.pieces)
        between, basis = _counted(counts.false_onsets, counts.normal * logged.account.hold)
        lit = counts.false_alarms / counts.normal if counts.normal else None
        if counts.events:
            caught = counts.events_detected / counts.events
            delay = None if counts.mean_delay is None else counts.mean_delay + 1
    elif model and normal:
        between, basis = _modelled(made, model, normal)
    else:
        raise InputError(
            f"{made.spec.path} reads a sensor that the model leaves out; name some logs"
        )
    margin = worst = flash = None
    first = next((row and row.showing for row in tried if not row or row.kind == "step"), None)
    if caught is None and first:
        caught, delay = first.share, first.mean * rate if first.share else None
    onset = normal and fault and onset_along(made.compiled, normal.mean, fault.mean - normal.mean)
    if normal and onset:
        gaps = zip(made.alarm.sensors, onset.reading - normal.mean, onset.toward, strict=True)
        margin = {sensor.name: float(gap) for sensor, gap, way in gaps if way}
    try:
        cost = function_costs(made, core, made.compiled.interface, ("step",))[0]
        worst, flash = cost.worst, cost.flash
    except InputError as error:
        notes.append(f"No cycles or flash: {error}")
    yearly = between and rate * units.YEAR / between
    return Side(
        made.spec.path.name,
        yearly,
        basis,
        lit,
        delay and delay / rate,
        caught,
        margin,
        core,
        worst,
        flash,
        tried,
    )


def _counted(onsets: int, samples: float) -> tuple[float | None, str]:
    if onsets or not samples:
        return samples / onsets if onsets else None, f"({onsets:,} counted)"
    return samples / poisson_interval(0, one_sided=True)[1], NONE_COUNTED


def _modelled(made: Made, model: Model, normal: Gaussian) -> tuple[float | None, str]:
    """Runs of noise cannot show a rare rate, but the model's own spec has worked its own out."""
    if made is model.owner and made.sole:
        return figures(made, brief=True).samples_to_false_alarm, "(solved)"
    onsets = done = 0
    runs = made.compiled.waits(normal, model.owner.rho, Level.ALARM, _HEALTHY_SAMPLES, 0)
    while onsets < _ENOUGH and done < _HEALTHY_SAMPLES:
        done, waits = next(runs)
        onsets += len(waits)
    return _counted(onsets, done)
