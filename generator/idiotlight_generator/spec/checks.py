"""Rules of a spec that span several keys. Each failure names the key and the remedy."""

import difflib
from collections.abc import Iterable

from ..common.errors import InputError
from . import units
from .tables import MAX_SENSORS, MAX_TOGETHER, Decision, Population, Sensor, Spec, Stream

MAX_TIMER = 2**31 - 1
MAX_CONFIRM = 65_535
MAX_BUDGET = 1e15
_NOT_OF_A_SWITCH = ("signed", "range", "scale", "offset", "volts", "ntc", "table", "valid")


def suggestion(word: str, known: Iterable[str]) -> str:
    choices = list(known)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.5)
    return f"did you mean {nearest[0]}?" if nearest else f"known: {', '.join(choices)}"


def need(holds: object, message: str) -> None:
    if not holds:
        raise InputError(message)


def check(spec: Spec) -> None:
    names = [sensor.name for sensor in spec.sensor]
    for sensor in spec.sensor:
        twins = [name for name in names if name.lower() == sensor.name.lower()]
        need(len(twins) == 1, f"two sensors are called {sensor.name}; rename one")
        _check_sensor(sensor)
    if spec.stream:
        need(
            spec.stream.sample_rate or spec.logs,
            "stream.sample_rate is missing; give it in Hz, or give sample_period",
        )
        if spec.stream.sample_rate:
            check_stream(spec.stream)
    if spec.data and spec.data.fault:
        need(spec.data.label, "data.fault needs data.label, the column that holds the labels")
    if spec.rule:
        return
    need(not spec.signal, "a [[signal]] needs a [[rule]] that watches it")
    need(
        len(names) <= MAX_TOGETHER,
        f"sensor should have at most {MAX_TOGETHER} items, not {len(names)}; an alarm with "
        f"[[rule]] may have {MAX_SENSORS}",
    )
    for sensor in spec.sensor:
        need(not sensor.is_switch, f"sensor.{sensor.name} is a switch, which needs a [[rule]]")
    use = spec.decision.use or names
    for name in use:
        need(name in names, f"decision.use has no sensor {name!r}; {suggestion(name, names)}")
        need(use.count(name) == 1, f"decision.use names {name} twice")
    _check_sources(spec, names)
    _check_costs(spec)
    _check_strategy(spec, spec.decision, len(use))
    if spec.stream:
        need(
            spec.decision.threshold is None or not spec.stream.false_alarms,
            "decision.threshold and stream.false_alarms both set the level; keep one "
            "(a threshold with on_delay shows the false alarms that it gives)",
        )
    need(
        spec.stream or not (spec.fault and spec.fault.over),
        "fault.over needs [stream], since a single reading has no delay",
    )


def rate_of_period(stream: Stream) -> float:
    need(not stream.sample_rate, "stream has both sample_rate and sample_period; keep one")
    period = units.samples(stream.sample_period or 0, 1.0)
    need(
        1e-9 <= period <= 1e9 and "sample" not in str(stream.sample_period),
        'stream.sample_period must be a time above 0, such as "100 ms" or "5 min"',
    )
    return 1 / period


def _check_sensor(sensor: Sensor) -> None:
    key = f"sensor.{sensor.name}"
    if sensor.is_switch:
        for extra in _NOT_OF_A_SWITCH:
            need(
                getattr(sensor, extra) == Sensor.model_fields[extra].get_default(),
                f"{key} is a switch, which reads 0 or 1; remove {extra}",
            )
        return
    given = [way for way in ("range", "scale", "volts") if getattr(sensor, way) is not None]
    need(len(given) < 2, f"{key} has both {' and '.join(given[:2])}; keep one")
    need(sensor.offset is None or sensor.scale is not None, f"{key}.offset needs {key}.scale")
    need(sensor.scale != 0, f"{key}.scale is 0; give the size of one code")
    need(not sensor.volts or sensor.volts.per_unit, f"{key}.volts.per_unit is 0")
    if sensor.table:
        need(not sensor.ntc, f"{key} has both ntc and table; keep one")
        need(not given, f"{key}.{''.join(given)} is set by its table; remove it")
    elif sensor.ntc:
        need(sensor.range, f"{key}.range is missing; give the thermistor's rated temperatures")
    else:
        need(given, f"{key}.range is missing; give the values at the two end codes, or scale")
    if sensor.range:
        need(sensor.range[0] != sensor.range[1], f"{key}.range has equal ends")
    if sensor.valid:
        need(sensor.valid[0] < sensor.valid[1], f"{key}.valid must be [low, high], low first")
    if ntc := sensor.ntc:
        by_beta = ntc.r25 and ntc.beta and not ntc.steinhart_hart
        by_curve = ntc.steinhart_hart and not (ntc.r25 or ntc.beta)
        need(by_beta or by_curve, f"{key}.ntc needs either r25 and beta, or steinhart_hart")
        need(not sensor.signed, f"{key} is a divider, so its codes cannot be signed")


def _check_sources(spec: Spec, names: list[str]) -> None:
    if spec.logs:
        need(not spec.normal, "[normal] and data.files both describe normal readings; keep one")
        if spec.learns_fault:
            return
    else:
        need(
            spec.normal,
            "[normal] is missing; give its mean and sigma, logs in data.files, or a [[rule]]",
        )
    if normal := spec.normal:
        need(normal.mean, "normal.mean is missing")
        need(normal.sigma or normal.covariance, "normal.sigma (or covariance) is missing")
        check_population("normal", normal, names)
    if fault := spec.fault:
        need(bool(fault.mean) != bool(fault.shift), "[fault] needs either mean or shift")
        need(
            fault.sigma or fault.covariance or fault.shift or spec.logs,
            "fault.sigma (or covariance) is missing",
        )
        check_population("fault", fault, names)
    else:
        need(
            any(spec.sensor[i].limit is not None for i in spec.used),
            "nothing describes the fault; add [fault], data.label or a sensor's limit",
        )


def check_population(key: str, population: Population, names: list[str]) -> None:
    n = len(names)
    sensors = f"there {'is 1 sensor' if n == 1 else f'are {n} sensors'} ({', '.join(names)})"
    for field, value in population:
        if isinstance(value, list):
            plural = "" if len(value) == 1 else "s"
            need(len(value) == n, f"{key}.{field} has {len(value)} value{plural}, but {sensors}")
            square = all(len(row) == n for row in value if isinstance(row, list))
            need(square, f"{key}.{field} must be {n} x {n}, because {sensors}")
    need(
        not (population.covariance and population.sigma),
        f"{key} has both sigma and covariance; keep one",
    )
    need(all(s > 0 for s in population.sigma or []), f"{key}.sigma must be above 0")
    if population.correlation is not None:
        need(population.sigma, f"{key}.correlation needs {key}.sigma")
    if isinstance(population.correlation, float):
        need(n == 2, f"{key}.correlation can be a number only for 2 sensors, but {sensors}")
        need(abs(population.correlation) < 1, f"{key}.correlation must lie between -1 and 1")


def _check_costs(spec: Spec) -> None:
    decision = spec.decision
    if cost := decision.cost:
        need(
            cost.miss > cost.true_alarm,
            f"decision.cost.miss ({cost.miss:g}) must exceed true_alarm ({cost.true_alarm:g}), "
            "or never alarming always wins",
        )
        need(
            cost.false_alarm > cost.true_quiet,
            f"decision.cost.false_alarm ({cost.false_alarm:g}) must exceed true_quiet "
            f"({cost.true_quiet:g}), or always alarming always wins",
        )
        need(
            decision.prior or spec.learns_fault,
            "decision.prior is missing; costs need the base rate of the fault",
        )
        need(
            not decision.max_false_alarm,
            "decision has both cost and max_false_alarm; keep one",
        )
    else:
        need(
            decision.max_false_alarm
            or decision.threshold is not None
            or (spec.stream and spec.stream.false_alarms),
            "decision.cost is missing; give costs, max_false_alarm or stream.false_alarms",
        )


def _check_strategy(spec: Spec, decision: Decision, count: int) -> None:
    labelled = spec.learns_fault
    need(
        count == 1 or decision.strategy != "threshold",
        f"decision.strategy threshold reads one sensor, not {count}; name it in decision.use",
    )
    need(
        count == 1 or decision.threshold is None,
        f"decision.threshold needs one sensor, not {count}; name it in decision.use",
    )
    need(
        labelled or decision.strategy != "logistic",
        "decision.strategy logistic needs labelled logs under [data]",
    )
    need(
        spec.logs or decision.tuning != "empirical",
        "decision.tuning empirical needs logs under [data]",
    )
    if decision.strategy == "triage":
        need(count > 1, "decision.strategy triage needs two sensors or more")
        need(decision.cost, "decision.strategy triage needs decision.cost to weigh against fees")
        need(decision.tuning != "empirical", "triage is solved on the model; remove tuning")


def check_stream(stream: Stream) -> None:
    need(
        1 <= stream.confirming <= MAX_CONFIRM,
        f"stream.confirm is {stream.confirming} samples; it must be 1 to {MAX_CONFIRM}",
    )
    for key in ("on_delay", "off_delay", "startup", "stuck", "second_within", "lamp_test"):
        count = stream.samples(getattr(stream, key))
        need(count <= MAX_TIMER, f"stream.{key} is {count} samples; the limit is {MAX_TIMER}")
    need(stream.samples(stream.stuck) != 1, "stream.stuck must last 2 samples or more, or be 0")
    need(
        stream.filter in ("auto", "delay") or stream.samples(stream.on_delay) <= 1,
        f'stream.on_delay belongs to filter = "delay", not "{stream.filter}"; remove one of them',
    )
    if stream.false_alarms:
        between = units.samples_between(stream.false_alarms, stream.sample_rate)
        need(
            10 <= between <= MAX_BUDGET,
            f"stream.false_alarms is one in {between:.3g} samples; "
            f"it must lie between one in 10 and one in {MAX_BUDGET:g}",
        )
