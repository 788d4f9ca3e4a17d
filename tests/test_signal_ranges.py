"""No signal can overflow or leave its stated ranges: by an outside prover, and by brute force."""

import math
import random
import subprocess
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Annotated

import numpy as np
import pytest

from c_programs import STRICT, UBSAN, need
from idiotlight.commands.device import Device
from idiotlight.commands.making import make
from idiotlight_generator.c.constants import Constants
from idiotlight_generator.c.routines import RoutinePrinter
from idiotlight_generator.c.scope import Scope
from idiotlight_generator.integer.induction import Unproven
from idiotlight_generator.integer.routines import plan_routine
from idiotlight_generator.integer.words import Overflow
from idiotlight_generator.model.derived import Derived, Source, kind_named
from idiotlight_generator.model.derived.expressions import (
    VALID,
    Argument,
    Fixed,
    Polynomial,
    Share,
    choose,
    operation,
)
from idiotlight_generator.model.derived.residual.terms import Influence, Lags, Product
from idiotlight_generator.model.derived.routine import (
    OWN_STATUS,
    STATUS,
    RoutineWriter,
)
from idiotlight_generator.model.sensors import sensor_of
from idiotlight_generator.reference.signals import SignalTwin
from idiotlight_generator.spec import tables
from idiotlight_generator.spec.formulas import parse
from idiotlight_generator.spec.signals import DistanceTable, GateTable, Member, SignalTable, Traits
from idiotlight_generator.theory.modes import Mode
from idiotlight_sim.checks.sequences import check_sequences
from problems import alarm_of
from routine_oracles import Prover, executed

SENSORS = {
    "8 bits": {"bits": 8, "range": [0, 100]},
    "12 bits, signed": {"bits": 12, "signed": True, "range": [-16, 16]},
    "16 bits, reversed": {"bits": 16, "range": [300, -100]},
    "24 bits": {"bits": 24, "range": [0, 500]},
    "thermistor": {
        "bits": 10,
        "range": [20, 120],
        "ntc": {"r25": 1e4, "beta": 3950, "series": 1e4},
    },
}


def signals_of(sensor):
    """Every kind, with the shortest and the longest times that it accepts."""
    a, b, c = (Source(sensor_of(tables.Sensor(name=name, **sensor))) for name in "abc")

    def made(kind, inputs, *more, parts=("",)):
        own = DistanceTable if kind == "distance" else SignalTable
        table = own.model_construct(name="out", **{kind: []})
        return kind_named(kind)(Member("out", table, (), (), parts), inputs, 1.0, *more)

    def written(kind, text, *more):
        tree = parse(text, "", lambda names, key: names, condition=kind != "formula")
        inputs = tuple(source for source in (a, b, c) if source.name in tree.names)
        table = SignalTable.model_construct(name="out", formula=text)
        return kind_named(kind)(Member("out", table, (), (), ("",), tree), inputs, 1.0, *more)

    low, high = b.signal.bounds
    middle, span = (low + high) / 2, high - low
    influences = (
        Influence(b, (low + span / 8, high - span / 4), middle, 0.7, 0.5 / span, lagged=True),
        Influence(c, (low, high), middle, -0.3),
    )
    yield made("difference", (a, b))
    for text in ("a - 0.3 * b + 7", "a * b", "max(a, b, c) - min(a, b / 3, c)", "abs(a - b) / c"):
        yield written("formula", text)
    yield made("lookup", (a,), ((low + span / 7, 3.0), (middle, -40.0), (high - span / 9, 0.1)))
    yield from (made("average", (a,), over) for over in (1, 400, 1 << 23))
    yield from (written("count", f"a > {middle}", over) for over in (2, 1000, 2**31 - 1))
    for settle, confirm in ((0, 2), (10, 2), (2**31 - 1, 65_535)):
        yield written("gate", f"a > {middle} and not b < c / 3 + {middle}", settle, confirm)
    yield from (made("rate", (a,), over) for over in (1, 1 << 22))
    yield made("rms", (a,), 4)
    yield made("rms", (a, b, c), math.isqrt((2**63 - 1) // (3 * a.size**2)))
    yield from (made("bands", (a,), n, parts=("band1", "band2")) for n in (32, 1 << 24))
    weights = np.array([[9, 0], [-4000, 5000]]) / span
    modes = [Mode(np.full(2, at), np.full(2, span / 9), weights) for at in (low, middle)]
    yield made("distance", (a, b), tuple(modes))
    yield made("baseline", (a,), 5, "difference")
    yield made("baseline", (a,), 2**31 - 1, "ratio")
    yield from (made("baseline", (a,), n, "sigmas") for n in (5, math.isqrt(2**63 - 1) // a.size))
    for lags in (Lags(1, 1 / 300), Lags(1 / 3, 1 / 20, 1 / 2), Lags(1 / 9, 2**-22, 1 / 64)):
        yield made("residual", (a, b, c), middle, influences, lags, span / 500)
    yield made("residual", (a, c), middle, influences[1:], None, span / 500)
    for lags in (None, Lags(1 / 3, 1 / 20, 1 / 2)):
        pair = tuple(replace(each, lagged=bool(lags)) for each in influences)
        products = Product(pair, 1 / span), Product((*pair, pair[1]), 1 / span**2)
        yield made("residual", (a, b, c), middle, pair, lags, span / 500, products)


@pytest.mark.slow
@pytest.mark.parametrize("sensor", SENSORS)
def test_z3_proves_that_every_kind_stays_within_its_ranges_and_words(sensor):
    signals = list(signals_of(SENSORS[sensor]))
    assert {signal.kind for signal in signals} == {*GateTable.kinds(), *DistanceTable.kinds()}
    for signal in signals:
        assert all(f.low <= f.start.value <= f.high for f in signal.routine.fields)
        assert next(Prover(plan_routine(signal.routine)).unproven(), None) is None, signal.kind


def storing(value, valid_only=True):
    """A routine whose one field, of 0 to 100, becomes a function of itself and of 0 to 100."""
    write = RoutineWriter([sample := Argument("input", 0, 100)])
    field = write.field("x", 0, 100, "")
    with write.when(STATUS.equals(VALID) if valid_only else STATUS >= 0):
        write.store(field, write.let("next", value(field, sample)))
    return write.finish()


def test_z3_finds_a_range_that_is_wrong():
    plan = plan_routine(storing(lambda x, sample: x + ((sample - x) >> 3)))
    assert not list(Prover(plan).unproven())
    assert list(Prover(replace(plan, spans={})).unproven())


@pytest.mark.parametrize(
    ("routine", "error", "words"),
    [
        (storing(lambda x, sample: x + 1), Unproven, "x may be 1..101 after an update"),
        (storing(lambda x, sample: x + ((sample - x + 8) >> 3)), Unproven, "x may be 1..101"),
        (storing(lambda x, sample: sample, valid_only=False), Unproven, "x may be -32768"),
        (storing(lambda x, sample: x / sample), Unproven, "a divisor may be 0"),
        (storing(lambda x, sample: (x - sample).root()), Unproven, "may be negative"),
        (storing(lambda x, sample: (x * 2**60).at_most(100)), Overflow, "no word holds"),
        (
            storing(lambda x, sample: Polynomial((Share(sample, (0, 50), 1.0),), 0.0)),
            Unproven,
            "outside its polynomial's range",
        ),
    ],
)
def test_the_analysis_refuses_what_it_cannot_prove(routine, error, words):
    with pytest.raises(error, match=words):
        plan_routine(routine)


@pytest.mark.parametrize(("gap", "when"), [(0, "after an update"), (1, "at the start")])
def test_the_analysis_refuses_a_false_invariant(gap, when):
    write = RoutineWriter([])
    a, b = write.counter("a", 9, ""), write.counter("b", 9, "")
    write.invariant(b + gap <= a)
    write.store(b, 5)
    with pytest.raises(Unproven, match=f"on b and a may be false {when}"):
        plan_routine(write.finish())


def test_a_long_chain_of_choices_is_proven_without_trying_every_path():
    write = RoutineWriter(samples := [Argument(f"input{i}", -9, 9) for i in range(24)])
    total = Fixed(0)
    with write.when(STATUS.equals(VALID)):
        for i, sample in enumerate(samples):
            total = write.let(f"sum{i}", total + Fixed(9) / choose(sample.equals(0), 1, sample))
    assert plan_routine(write.finish()).span(total) == (-9 * 24, 9 * 24)


def random_routine(rng):
    """Its names have few values each, but its intermediates reach every width."""
    write = RoutineWriter([Argument("input", rng.randint(-3, 0), rng.randint(1, 3))])
    fields = [
        write.counter("a", rng.randint(1, 4), ""),
        write.field("b", -3, rng.randint(0, 3), ""),
    ]

    def condition(names, depth):
        test = operation(rng.choice(["<", "<=", ">", ">=", "=="]), names[-1], value(names, depth))
        join = rng.choice(["&&", "||", "", ""])
        return operation(join, test, rng.choice(names[:-1]) > 0) if join else test

    def value(names, depth):
        if not depth:
            return rng.choice(names[:-1])
        a, b = value(names, depth - 1), value(names, rng.randrange(depth))
        size = rng.choice([2, 3, 200, 30_000, 70_000, -5])
        return rng.choice(
            [
                *(a + b, a - b, a * b, a * size, a + size, -a, abs(a), a >> rng.randint(1, 17)),
                *(a / size, a / abs(b).at_least(1), a.at_most(b), a.clamp(b, size), abs(a).root()),
                choose(condition(names, depth - 1), a, b),
            ]
        )

    def block(names, depth):
        for _ in range(2):
            local = write.let(f"v{rng.getrandbits(40)}", value(names, rng.randint(1, 3)))
            names, field = [*names, local], rng.choice(fields)
            if depth:
                with write.when(condition(names, 1)):
                    block(names, depth - 1)
                with write.otherwise():
                    block(names, depth - 1)
            write.store(field, local.clamp(field.low, field.high) if rng.random() < 0.97 else local)

    with write.when(STATUS.equals(VALID)):
        block([*fields, *write.arguments], 1)
    return write.finish()


_C_HELPERS = """#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#define T_STATUS_VALID 0U
static int32_t t_quotient(int32_t a, int32_t b) { return a / b; }
static uint32_t t_root(uint64_t x) {
    uint64_t r = 0;
    for (uint64_t bit = 1U << 31; bit; bit >>= 1) { r += (r + bit) * (r + bit) <= x ? bit : 0; }
    return (uint32_t)r;
}
"""


def test_random_routines_stay_within_the_ranges_found_and_their_c_agrees(tmp_path):
    need("gcc")
    functions, calls, rng = [], [], random.Random(19)
    for i in range(60):
        try:
            plan = plan_routine(routine := random_routine(rng))
        except Unproven, Overflow:
            continue
        (a, b, _), (sample,), seen, rows = routine.fields, routine.arguments, set(), []
        for start in product(*(range(each.low, each.high + 1) for each in (a, b, sample))):
            values = dict(zip((a, b, sample), start, strict=True)) | {STATUS: 0}
            executed(routine.body, values, seen)
            assert a.low <= values[a] <= a.high and b.low <= values[b] <= b.high
            rows.append(f"{{{', '.join(map(str, (*start, values[a], values[b])))}}}")
        for expr, value in seen:
            assert plan.span(expr)[0] <= value <= plan.span(expr)[1], expr
        printer = RoutinePrinter(Scope(None, Constants("t").within("own", ""), ()), plan, state="")
        functions.append(
            f"""static void check{i}(uint8_t status, const int *row) {{
                {plan.word(a)} a = ({plan.word(a)})row[0];
                {plan.word(b)} b = ({plan.word(b)})row[1];
                const int16_t input = (int16_t)row[2];
                {" ".join(printer.lines(routine.body))}
                assert(a == row[3] && b == row[4]);
            }}
            static const int rows{i}[][5] = {{{", ".join(rows)}}};"""
        )
        calls.append(f"for (int i = 0; i < {len(rows)}; i++) {{ check{i}(0U, rows{i}[i]); }}")
    assert len(calls) > 30
    main = f"int main(void) {{ {' '.join(calls)} }}\n"
    (tmp_path / "main.c").write_text(_C_HELPERS + "\n".join([*functions, main]))
    pointless = ["-Wno-unused", "-Wno-type-limits", "-Wno-tautological-compare"]
    subprocess.run(["gcc", *STRICT, *pointless, *UBSAN, "main.c"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)


@dataclass(frozen=True, eq=False)
class OrderSignal(Derived):
    """A toy with two outputs: the lower and the higher of two like sensors."""

    kind = "order"

    @cached_property
    def routine(self):
        write, (lower, higher) = self.start_routine()
        a, b = write.arguments
        gain = Fixed(1 << self.scaling.fraction, "gain", "codes to one code of an input")
        with write.when(STATUS.equals(VALID)):
            write.store(lower, self.saturated(write.let("lower", a.at_most(b) * gain)))
            write.store(higher, self.saturated(write.let("higher", a.at_least(b) * gain)))
        write.store(OWN_STATUS, STATUS)
        return write.finish()

    def describe(self):
        return "its inputs in order"


class OrderTwin(SignalTwin[OrderSignal]):
    kind = "order"
    values = (0.0, 0.0)

    def feed(self, status, values):
        self.status, self.values = status, sorted(values)


class SignalWithOrder(SignalTable):
    order: Annotated[
        list[str] | None, Traits(combines=True, outputs=lambda keys, rate: ("low", "high"))
    ] = None


def test_a_kind_with_two_outputs_needs_only_its_class_its_twin_and_its_key():
    def spec(signals, *rules):
        sensors = [{"name": name, "bits": 10, "signed": True, "scale": 0.25} for name in "ab"]
        plain = {"name": "rig", "sensor": sensors, "stream": {"sample_rate": 1}}
        plain["rule"] = [{"name": "any", "watch": "a", "above": 1}]
        rules = [tables.Rule(**rule) for rule in rules]
        return alarm_of(plain).spec.model_copy(update={"signal": signals, "rule": rules})

    alarm = make(
        spec(
            [
                SignalWithOrder(name="pair", order=["a", "b"]),
                SignalTable(name="rise", rate={"of": "pair", "over": 4}),
                SignalTable(name="gap", difference=["pair_high", "pair_low"]),
            ],
            {"name": "both", "watch": "pair", "above": 90},
            {"name": "cold", "watch": "pair_low", "below": -50},
            {"name": "fast", "watch": "rise", "above": 50},
            {"name": "apart", "watch": "gap", "above": 100},
        )
    )
    assert check_sequences(alarm.compiled.plan, alarm.compiled.host, 4000).failure is None
    device = Device(alarm)
    device.run(np.tile([10.0, -60.0], (20, 1)))
    assert device.signals() == {
        **{"pair_low": -60, "pair_high": 10, "gap": 70},
        **{"rise_pair_low": 0, "rise_pair_high": 0},
    }
    assert device.active() == device.rules.cold
