"""The timers that find a sensor dead, clipping or frozen."""

from collections.abc import Iterator

from ..integer import words
from ..integer.words import U8
from ..model.alarm import Alarm
from ..model.guards import ALWAYS, CLIP_WEIGHT, Guard
from ..model.timers import restart_after
from .constants import all_of, any_of
from .header import Clips, Field, Watch, counter
from .scope import Scope


def _most_clipped(guard: Guard) -> int:
    """The count stops one window past its mark, so that the fault outlasts each swing."""
    return CLIP_WEIGHT * guard.patience + guard.window


def _restart(alarm: Alarm, guard: Guard) -> int:
    assert alarm.timers
    return restart_after(guard.patience, alarm.timers.confirm)


def watch_fields(alarm: Alarm) -> Iterator[Field]:
    for guard in alarm.guards:
        name, stuck = guard.sensor.name, alarm.stuck(guard.sensor)
        if guard.window:
            note = "rises with each clipped sample, and falls with any other"
            yield counter(f"{name}_at_rail", _most_clipped(guard) + CLIP_WEIGHT, note)
        elif guard.rails:
            note = "samples in a row where a dead sensor reads"
            yield counter(f"{name}_at_rail", guard.patience, note)
            if (restart := _restart(alarm, guard)) > 1:
                yield counter(f"{name}_off_rail", restart - 1, "samples in a row since then")
        if stuck:
            yield Field(words.argument(guard.sensor), f"last_{name}_code", "of the sample before")
            yield counter(f"{name}_flat", stuck, "samples in a row that repeated it")


def watch_of(scope: Scope, guard: Guard) -> Watch | None:
    name, condition = guard.sensor.name, scope.constants.condition
    if not ((flat := scope.alarm.flats.get(name)) or guard.rails):
        return None
    clips = _clips(scope, guard) if guard.window else None
    if clips:
        note = "a higher count of clipped samples is a sensor fault"
        mark = CLIP_WEIGHT * guard.patience
        patience = scope.constants.number("time", f"{name}_clip_mark", mark, clips.word, note)
    else:
        patience = scope.time(f"{name}_rail_time", guard.patience, "a healthy stay at the rail")
    counts = (all_of(condition(((rail.bound,),)), scope.gates(rail.counts)) for rail in guard.rails)
    gated = any(rail.counts != ALWAYS for rail in guard.rails)
    alike = not clips and len({rail.counts for rail in guard.rails}) == 1
    note = "on one code for longer is a sensor fault"
    return Watch(
        scope.function(f"watch_{name}", [guard.sensor]),
        name,
        at_rail=condition(guard.rail),
        rail_counts=scope.gates(guard.rails[0].counts)
        if alike
        else any_of(*counts)
        if gated
        else "",
        patience=patience,
        restarts_late=_restart(scope.alarm, guard) > 1,
        clips=clips,
        stuck=scope.time(f"{name}_stuck_time", flat.samples, note) if flat else "",
        moved=any_of(
            f"{name}_code != state->last_{name}_code", condition(flat.resting if flat else ())
        ),
        flat_counts=scope.gates(flat.counts) if flat else "",
    )


def _clips(scope: Scope, guard: Guard) -> Clips:
    most, number = _most_clipped(guard), scope.constants.number
    word = words.counter(most + CLIP_WEIGHT)
    note = "what a clipped sample counts; any other takes 1 off"
    return Clips(
        word,
        number("time", "clip_weight", CLIP_WEIGHT, U8, note),
        number("time", f"{guard.sensor.name}_clip_max", most, word, "where that count stops"),
    )
