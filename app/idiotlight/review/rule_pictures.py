"""Pictures of one reading: the populations, the regions, and the trade between the two errors."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from idiotlight_generator.common.arrays import Floats
from idiotlight_generator.model.answers import Level, Reason
from idiotlight_generator.model.rows import codes_of, values_of
from idiotlight_generator.solve.runner import Flag
from idiotlight_generator.solve.validation import row_sweep
from idiotlight_generator.theory.gaussian import log_ratio
from idiotlight_sim.backends.calls import Op

from ..commands.making import CompiledCheck
from ..results import Solved
from .canvas import (
    FAULT,
    INK,
    LEVEL_COLOURS,
    NORMAL,
    Picture,
    axis_label,
    canvas,
    legend,
    logarithmic,
)
from .sliders import hold_time

_PIXELS, _HELD_PIXELS = 450, 130
_LABEL = 30
"""Characters."""
_CLASSES = (("normal", NORMAL), ("fault", FAULT))
_REGIONS = {
    "OK": "#ffffff",
    "warning": LEVEL_COLOURS[Level.WARNING],
    "alarm": LEVEL_COLOURS[Level.ALARM],
    "sensor fault": LEVEL_COLOURS[Level.SENSOR_FAULT],
    "warning: implausible": "#f3efdc",
    "alarm: corner or limit": "#fbdad7",
    "quiet after the second": LEVEL_COLOURS[Level.NEED_SECOND],
    "alarm on the first": "#e88f87",
}


def rule_pictures(check: CompiledCheck, result: Solved) -> Iterator[Picture]:
    active = check.recipe.active
    for i in active[:4]:
        yield _populations(check, i)
    if len(active) > 1:
        yield _regions(check)
    if check.recipe.strategy == "triage":
        yield _worth(check)
    if not check.design.timing:
        yield from _trade(check, result)


def _classes(check: CompiledCheck, count: int) -> list[Floats]:
    """Normal and faulty readings: from the logs, or else synthetic."""
    problem, rng = check.problem, np.random.default_rng(0)
    if problem.rows:
        sample = problem.rows.thinned(100_000)
        logged = [
            values_of(problem.signals, sample.codes[:, sample.fault == f]) for f in (False, True)
        ]
        return [rows[:: max(len(rows) // count, 1)] for rows in logged]
    shape = (count, len(problem.signals))
    return [p.mean + rng.standard_normal(shape) @ p.root.T for p in (problem.normal, problem.fault)]


def _view(check: CompiledCheck, i: int, sigmas: float, count: int) -> Floats:
    problem = check.problem
    ends = [
        p.mean[i] + s * sigmas * p.sigma[i]
        for p in (problem.normal, problem.fault)
        for s in (-1, 1)
    ]
    low, high = problem.signals[i].bounds
    return np.linspace(max(min(ends), low), min(max(ends), high), count)


def _paint(axes: Axes, kinds: Floats, extent: tuple[float, float, float, float]) -> list[Patch]:
    colours = list(_REGIONS.values())
    style = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(colours) - 0.5}
    axes.imshow(kinds, extent=extent, origin="lower", aspect="auto", interpolation="none", **style)  # type: ignore[arg-type]
    return [
        Patch(color=c, label=name)
        for k, (name, c) in enumerate(_REGIONS.items())
        if k and (kinds == k).any()
    ]


def _kinds(check: CompiledCheck, readings: Floats) -> Floats:
    """Positions in `_REGIONS`, from the compiled C."""
    codes, host, hold = (
        codes_of(check.problem.signals, readings),
        check.compiled.host,
        hold_time(check.compiled.alarm),
    )
    got = host.hold(codes, hold)[1] if hold else host.run(Op.DECIDE, codes)
    second, triage = got.flag(Flag.SECOND), check.recipe.strategy == "triage" and not hold
    cases = [
        (got.reason == Reason.IMPLAUSIBLE, 4),
        (np.isin(got.reason, (Reason.CORNER, Reason.LIMIT)), 5),
        (second & (got.level == Level.OK), 6),
        (~second & got.alarm & triage, 7),
    ]
    return np.select([case for case, _ in cases], [kind for _, kind in cases], got.level - 1.0)


def _answer(check: CompiledCheck) -> str:
    return "the light does if a reading stays" if check.design.timing else "the compiled C answers"


def _populations(check: CompiledCheck, i: int) -> Picture:
    problem, lone = check.problem, len(check.recipe.active) == 1
    figure, axes = canvas(3.6 if lone else 2.7)
    x = _view(check, i, 7 if lone else 4.5, 600)
    logged = _classes(check, 50_000) if problem.rows else [np.empty(0)] * 2
    for (name, colour), population, rows in zip(
        _CLASSES, (problem.normal, problem.fault), logged, strict=True
    ):
        axes.plot(
            x, np.exp(population.marginal([i]).log_density(x[:, None])), color=colour, label=name
        )
        if len(rows):
            counts, edges = np.histogram(rows[:, i], 70, (x[0], x[-1]), density=True)
            axes.stairs(counts, edges, fill=True, color=colour, alpha=0.3, label=f"{name}, logged")
    top, patches = axes.get_ylim()[1], []
    if lone:
        readings = np.where(np.arange(len(problem.signals)) == i, x[:, None], problem.normal.mean)
        patches = _paint(axes, _kinds(check, readings)[None], (x[0], x[-1], 0, top))
    axes.set(
        xlabel=axis_label(problem.signals[i]), ylabel="density", ylim=(0, top), xlim=(x[0], x[-1])
    )
    legend(axes, patches)
    shading = f", over what {_answer(check)}" * lone
    return Picture(f"Both populations of {problem.signals[i].name}{shading}.", figure)


def _regions(check: CompiledCheck) -> Picture:
    problem, active = check.problem, check.recipe.active
    shift = (problem.fault.mean - problem.normal.mean) / problem.normal.sigma
    triage = check.recipe.strategy == "triage"
    i, j = sorted(sorted(active, key=lambda k: (not (triage and k == 0), -abs(shift[k])))[:2])
    count = _HELD_PIXELS if check.design.timing else _PIXELS
    x, y = _view(check, i, 8, count), _view(check, j, 8, count)
    readings = np.tile((problem.normal.mean + problem.fault.mean) / 2, (len(y), len(x), 1))
    readings[..., i], readings[..., j] = x, y[:, None]
    figure, axes = canvas(5, above=0.7)
    kinds = _kinds(check, readings.reshape(-1, readings.shape[-1])).reshape(len(y), len(x))
    patches = _paint(axes, kinds, (x[0], x[-1], y[0], y[-1]))
    solution = check.design.solution
    ratio = log_ratio(solution.normal, solution.fault)(
        readings[::5, ::5][..., list(active)]
    ) / np.log(10)
    trusted = not check.design.timing and not problem.rows
    if levels := trusted * [
        at for at in (-20, -10, -5, 0, 5, 10, 20) if ratio.min() < at < ratio.max()
    ]:
        axes.clabel(
            axes.contour(x[::5], y[::5], ratio, levels, colors="#777777", linewidths=0.5),
            fontsize=7,
        )
    for (name, colour), rows in zip(_CLASSES, _classes(check, 300), strict=True):
        axes.plot(rows[:, i], rows[:, j], ".", markersize=2.5, color=colour, label=name)
    axes.set(
        xlabel=axis_label(problem.signals[i]),
        ylabel=axis_label(problem.signals[j]),
        xlim=(x[0], x[-1]),
        ylim=(y[0], y[-1]),
    )
    legend(axes, patches)
    others = (
        " The other sensors are held midway between their two means."
        if len(problem.signals) > 2
        else ""
    )
    return Picture(
        f"What {_answer(check)}, guards included, under "
        f"{'logged' if problem.rows else 'synthetic'} "
        f"readings.{' Contours are log10 of the likelihood ratio.' * bool(levels)}{others}",
        figure,
    )


def _worth(check: CompiledCheck) -> Picture:
    triage = check.design.solution.triage
    assert triage
    x = _view(check, 0, 8, 300)
    figure, axes = canvas(left=0.15)
    for worth, name, colour in zip(
        triage.worth(x), ("staying quiet", "alarming"), (NORMAL, FAULT), strict=True
    ):
        axes.plot(x, worth + triage.fee, color=colour, label=f"saved against {name}")
    axes.axhline(triage.fee, color=INK, linestyle="--", linewidth=0.8, label="fee")
    for low, high in triage.intervals("second_test"):
        axes.axvspan(
            *np.clip([low, high], x[0], x[-1]), color=LEVEL_COLOURS[Level.NEED_SECOND], zorder=0
        )
    if triage.fee:
        logarithmic(axes, "y")
        axes.set_ylim(bottom=triage.fee / 100)
    axes.set(
        xlabel=axis_label(check.problem.signals[0]), ylabel="expected saving", xlim=(x[0], x[-1])
    )
    legend(axes)
    return Picture(
        "The worth of the second test. It is taken where it saves more than its fee "
        "against both other actions.",
        figure,
    )


def _trade(check: CompiledCheck, result: Solved) -> Iterator[Picture]:
    problem, solution = check.problem, check.design.solution
    rule, side = solution.boundary, solution.lone_side
    if problem.rows and (problem.rows.labelled or result.optimum.basis == "withheld"):
        sweep, source = row_sweep(check, problem.rows), "counted on the rows of the fit"
        keep = np.unique(np.linspace(0, len(sweep.thresholds) - 1, 800).astype(int))
        levels, false_alarm, miss = (
            sweep.thresholds[keep],
            sweep.p_false_alarm[keep],
            sweep.p_miss[keep],
        )
    else:
        ends = [
            rule.threshold,
            *(rule.form.moments(p)[0] for p in (solution.normal, solution.fault)),
        ]
        levels, source = np.linspace(min(ends), max(ends) + np.ptp(ends) / 4, 80), "on the model"
        false_alarm, miss = np.array(
            [replace(rule, threshold=at).rates(solution.normal, solution.fault) for at in levels]
        ).T
    source += (
        ", for the rule on all sensors without guards" if solution.triage else ", without guards"
    )
    x, chosen = (
        solution.normal.mean[0] + side * at if side else at
        for at in (levels, np.array(rule.threshold))
    )
    figure, axes = canvas(left=0.14)
    axes.plot(x, false_alarm, color=NORMAL, label="P(false alarm)")
    if miss.any():
        axes.plot(x, miss, color=FAULT, label="P(miss)")
    if (stakes := problem.stakes) and miss.any():
        cost = stakes.false_alarm_weight * false_alarm + stakes.miss_weight * miss
        axes.plot(
            x,
            cost / stakes.miss_weight,
            color=INK,
            label="cost / cost of never alarming",
        )
    axes.axvline(float(chosen), color=INK, linestyle="--", linewidth=0.8, label="shipped")
    logarithmic(axes, "y")
    least = min(false_alarm[false_alarm > 0].min(initial=1e-2), 1e-2)
    axes.set(
        ylim=(max(least / 2, 1e-15), 3),
        xlabel="threshold on "
        + (axis_label(problem.signals[solution.recipe.active[0]]) if side else "the score"),
    )
    legend(axes)
    yield Picture(f"Errors against the threshold, {source}.", figure)
    if miss.any() and (false_alarm > 0).any():
        figure, axes = canvas()
        axes.plot(
            false_alarm[false_alarm > 0],
            1 - miss[false_alarm > 0],
            color=INK,
            label="every threshold",
        )
        if result.shipped.p_false_alarm and result.shipped.sensitivity is not None:
            axes.plot(
                result.shipped.p_false_alarm,
                result.shipped.sensitivity,
                "o",
                color=FAULT,
                label="shipped C",
            )
        logarithmic(axes, "x")
        axes.set(
            xlabel="P(false alarm)",
            ylabel="sensitivity",
            xlim=(max(least / 2, 1e-15), 1),
            ylim=(-0.03, 1.03),
        )
        legend(axes)
        yield Picture(
            f"Faults caught against false alarms as the threshold moves, {source}.", figure
        )


def strategies_picture(results: Sequence[Solved]) -> Iterator[Picture]:
    costs = (
        (f"{r.strategy}: {', '.join(r.use)}", r.logs.counts.cost if r.logs else r.shipped.cost)
        for r in results
    )
    known = {name: cost for name, cost in costs if cost is not None}
    if len(known) > 1 and results[0].never_cost is not None and results[0].always_cost is not None:
        known["always or never"] = min(results[0].never_cost, results[0].always_cost)
        labels = [textwrap.fill(name, _LABEL) for name in known]
        lines = max(label.count("\n") for label in labels) + 1
        figure, axes = canvas(1 + 0.15 * (lines + 1) * len(known), left=0.42, above=0.1)
        bars = axes.barh(
            labels, list(known.values()), color=[NORMAL] * (len(known) - 1) + ["#999999"]
        )
        axes.bar_label(bars, fmt="{:.4g}", padding=2)
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.set(xlabel="expected cost per reading")
        yield Picture("The strategies compared, each as its shipped C.", figure)
