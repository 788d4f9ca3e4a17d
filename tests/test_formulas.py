"""Formulas and conditions: what is refused, and the C against exact arithmetic on the readings."""

import operator
import random
import re
import subprocess
import time
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx

from c_programs import STRICT, need, sanitised, write_headers
from idiotlight import InputError
from idiotlight.commands.device import Device
from idiotlight_generator.model.derived.expressions import Polynomial
from idiotlight_generator.model.derived.routine import Declare, statements
from idiotlight_generator.spec import load_spec
from idiotlight_sim.backends.calls import Op
from idiotlight_sim.checks.sequences import check_sequences
from problems import alarm_of

NTC = {"range": [-20, 120], "ntc": {"r25": 1e4, "beta": 3950, "series": 1e4}}
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def rig(signal=None, sensors=None, **rule):
    """Every code of a straight sensor is valid. A gate has a rule on a sensor of its own."""
    sensors = sensors or {name: {"bits": 12, "range": [-100, 300]} for name in "abc"}
    tables = [{"name": name, **keys} for name, keys in sensors.items()]
    for table in tables:
        if "range" in table and "ntc" not in table:
            table["valid"] = sorted(table["range"])
    if not signal:
        tables.append({"name": "own", "bits": 8, "scale": 1, "valid": [0, 255]})
    return {
        "name": "rig",
        "sensor": tables,
        "signal": [{"name": "out", **signal}] if signal else [],
        "stream": {"sample_rate": 1},
        "rule": [{"name": "r", "watch": "out" if signal else "own", "above": 1, **rule}],
    }


def codes_out(made, codes, ops=Op.STEP):
    """The last signal's code after each call, under UBSan. `codes` are by sensor."""
    length = len(next(iter(codes.values())))
    rows = np.array([codes.get(s.name, [0] * length) for s in made.alarm.sensors], np.int32)
    return sanitised(made).tapped(ops, rows).taps[made.alarm.outputs[-1].code_path]


def compiles_clean(made, folder):
    need("gcc", "clang")
    (write_headers(made, folder) / "unit.c").write_text('#include "rig.h"\n')
    for compiler in (["gcc", "-std=c99"], ["clang", "-xc++", "-std=c++11"]):
        subprocess.run([*compiler, *STRICT, "-c", "unit.c"], cwd=folder, check=True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("a ** 9 ** 9 ** 9", "character 3 of 'a ** 9 ** 9 ** 9', has '**'; write a power"),
        ("a * 1e999", "character 5 of 'a * 1e999', has a number outside"),
        ("a * " + "9" * 900, "has a number outside"),
        ("a + nan", "character 5 of 'a + nan', names 'nan', which is no sensor"),
        ("a + out", "names 'out', which is no sensor or earlier signal"),
        ("a\0 + b", r"character 2 of 'a\x00 + b', has '\x00'"),
        ("a - 5 bar", "character 7 of 'a - 5 bar', has 'bar' after a number"),
        ("a - 5°C", "has '°' after a number"),
        ("a + 0x10", "has 'x10' after a number"),
        ("a b", "has 'b' straight after 'a'"),
        ("a +", "character 4 of 'a +', needs a name"),
        ("a * * b", "character 5 of 'a * * b', needs a name"),
        ("(a + b", "character 1 of '(a + b', opens a bracket"),
        ("a + b)", "character 6 of 'a + b)', closes a bracket"),
        ("sqrt(a)", "has 'sqrt' before a bracket; the functions are"),
        ("__import__('os')", "has '__import__' before a bracket"),
        ("a.real", "has '.'"),
        ("a, b", "is no formula"),
        ("max(*a)", "is no formula"),
        ("(a)(b)", "is no formula"),
        ("abs(a, b)", "gives abs 2 values"),
        ("min()", "gives min 0 values"),
        ("a > b", "has a condition where a value belongs"),
        ("1 + 2", "names no sensor or signal"),
        ("a - a + 4", "is always 4"),
        ("a / (b - b)", "always divides by 0"),
        ("a * 1e15 * 1e15", "scale it nearer to 1"),
        ("(" * 90 + "a" + ")" * 90, "nested over 16 deep"),
        ("-" * 190 + "a", "nested over 16 deep"),
        ("a+" * 400 + "a", "past the limit of 200"),
        ("a" * 10**5, "has 100000 characters; the limit is 1000"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_bad_formula_is_refused_quickly_with_its_key_and_place(text, words):
    start = time.process_time()
    with pytest.raises(InputError, match=f"signal.out.*{re.escape(words)}"):
        alarm_of(rig({"formula": text}))
    assert time.process_time() - start < 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a > 1 && b > 1", ".when, at character 7 of 'a > 1 && b > 1', has '&&'; write and"),
        ("a > 1 AND b > 1", "'AND'"),
        ("a = 1", "write == to compare"),
        ("!a", "write not"),
        ("a - b", "has a value where a condition belongs"),
        ("a if b else c", "has 'if' straight after 'a'"),
        ("a > 300", "a > 300 is never true; a goes from -100 to 300"),
        ("a - b > -500", "is always true"),
        ("a == 0.05", "no code of a is exactly 0.05"),
        ("a == b / 3.1416", "rounding would decide"),
        ("a > 50 and b > 0 and a < 20", "is never true"),
        (" or ".join(f"a > {i}" for i in range(17)), "has 17 comparisons; the limit is 16"),
    ],
)
def test_a_bad_condition_is_refused(text, words):
    with pytest.raises(InputError, match=f"rule.r.*{re.escape(words)}"):
        alarm_of(rig(when=text))


@pytest.mark.slow
def test_no_text_gives_anything_but_an_input_error():
    rng = random.Random(20)
    words = [*"ab()(),+-*/<>.1 ", "and ", " or ", "not ", "min", "abs", "==", "e9", "\n", "é", "#"]
    for _ in range(3000):
        text = "".join(rng.choices(words, k=rng.randint(1, 9)))
        for spec in (rig({"formula": text}), rig(when=text)):
            try:
                load_spec(spec)
            except InputError as error:
                assert re.search(r"signal\.out\.formula|rule\.r\.when", str(error))


def test_sensors_may_have_the_names_of_python_and_of_the_functions(tmp_path):
    names = ("in", "lambda", "None", "max")
    sensors = {name: {"bits": 8, "range": [0, 255]} for name in names}
    made = alarm_of(rig({"formula": "max(in,\n max) - lambda*None", "unit": "*/ ??/"}, sensors))
    assert Device(made).run([[7, 2, 3, 90]]).signals["out"] == approx(84, abs=4)
    compiles_clean(made, tmp_path)


def test_a_linear_formula_is_one_polynomial_and_takes_units():
    spec = rig({"formula": "(a - 2 * (b - c)) / 4 + 1", "unit": "bar"}, above="500 mbar")
    made = alarm_of(spec)
    body = statements(made.alarm.signals[0].routine.body)
    assert [type(each.value) for each in body if isinstance(each, Declare)] == [Polynomial]
    assert made.spec.rule[0].above == 0.5
    spec["sensor"][0]["unit"], spec["signal"] = "V", [{"name": "out", "unit": "mV"}]
    spec["signal"][0]["difference"] = ["a", "b"]
    with pytest.raises(InputError, match="unit is 'mV', but its difference is in V"):
        load_spec(spec)


def test_a_quotient_saturates_by_the_dividends_sign_and_stays_fine():
    sensors = {name: {"bits": 12, "signed": True, "range": [-20.48, 20.47]} for name in "ab"}
    made = alarm_of(rig({"formula": "a / b"}, sensors))
    low, high = made.alarm.outputs[0].signal.bounds
    found = Device(made).run([[0.01, 0], [-0.01, 0], [0, 0], [20, -0.01]]).signals["out"]
    assert found == approx([high, low, 0, low]) and high > 500
    rows = np.random.default_rng(0).integers([-2000, 10], 2000, (2000, 2)) / 100
    assert Device(made).run(rows).signals["out"] == approx(rows[:, 0] / rows[:, 1], abs=3e-4)


def test_a_rival_with_a_huge_range_costs_min_no_resolution():
    sensors = {"a": {"bits": 16, "range": [0, 0.02]}, "b": {"bits": 12, "range": [0, 4.095]}}
    rows = np.c_[np.linspace(0, 0.02, 4096), np.arange(4096) / 1000]
    found = Device(alarm_of(rig({"formula": "min(b, 1e3 / a)"}, sensors))).run(rows).signals["out"]
    assert found == approx(rows[:, 1], abs=5e-4)


def test_the_spread_of_a_group_of_sixteen_is_exact():
    sensors = {f"c{i}": {"bits": 12, "range": [0, 5]} for i in range(16)}
    cells = ", ".join(sensors)
    made = alarm_of(rig({"formula": f"max({cells}) - min({cells})"}, sensors))
    rows = np.random.default_rng(1).integers(0, 4096, (500, 16)) * 5 / 4095
    assert Device(made).run(rows).signals["out"] == approx(np.ptp(rows, axis=1))
    assert check_sequences(made.compiled.plan, made.compiled.host, 1000).failure is None


def test_a_group_stands_for_its_members_in_min_and_max_only():
    spec = rig({"formula": "max(mean, c)"})
    spec["signal"].insert(0, {"name": "mean", "average": {"of": ["a", "b"], "over": 5}})
    assert Device(alarm_of(spec)).run([[10, 70, 30]]).signals["out"] == approx(70, abs=0.1)
    spec["signal"][1]["formula"] = "mean + c"
    with pytest.raises(InputError, match="names the group mean; only min and max"):
        load_spec(spec)


def random_sensor(rng):
    span = 10 ** rng.uniform(-2, 3)
    low = span * rng.choice([0, 0, -0.5, -0.1, 0.4, 5])
    ends = [low, low + span][:: rng.choice([1, 1, -1])]
    return {"bits": rng.choice([8, 10, 12, 16, 24]), "signed": rng.random() < 0.3, "range": ends}


def random_formula(rng, depth):
    """Its text, and a function from an exact interval for each sensor to its own."""
    if not depth:
        if rng.random() < 0.8:
            name = rng.choice("abc")
            return name, lambda given: given[name]
        number = rng.choice(["2", "0.37", "15", "1e3"])
        return number, lambda given: (Fraction(number),) * 2
    (a, first), (b, second) = (random_formula(rng, d) for d in (depth - 1, rng.randrange(depth)))
    text, join = rng.choice(
        [
            *[("({} + {})", operator.add), ("({} - {})", operator.sub), ("(-{} * {})", None)],
            *[("({} / {})", operator.truediv), ("min({}, {})", min), ("max({}, {})", max)],
            ("(abs({}) - {})", abs),
        ]
    )

    def interval(given):
        p, q = first(given), second(given)
        if join is abs:
            return max(p[0], -p[1], 0) - q[1], max(-p[0], p[1]) - q[0]
        if join is operator.truediv and min(map(abs, q)) < 4 * (q[1] - q[0]):
            raise ZeroDivisionError
        corners = [join(x, y) if join else -x * y for x in p for y in q]
        return min(corners), max(corners)

    return text.format(a, b), interval


def random_readings(rng, made, count):
    """Codes, and for each sample the values within a code of each sensor's."""
    codes = {
        s.name: [
            rng.choice([s.lowest, s.highest, *[rng.randint(*s.rated)] * 9]) for _ in range(count)
        ]
        for s in made.alarm.sensors
    }
    near = {
        s.name: [sorted(map(Fraction, s.value([code - 1, code + 1]))) for code in codes[s.name]]
        for s in made.alarm.sensors
    }
    return codes, [{name: own[i] for name, own in near.items()} for i in range(count)]


CANNOT_CHANGE = "is always|is never|names no sensor|always divides"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_a_random_formula_is_as_good_as_its_readings(seed, tmp_path):
    rng, made = random.Random(seed), None
    while not made:
        text, interval = random_formula(rng, rng.randint(1, 3))
        spec = rig({"formula": text}, {name: random_sensor(rng) for name in "abc"}, above=0)
        try:
            made = alarm_of(spec)
        except InputError as error:
            assert re.search(f"{CANNOT_CHANGE}|valid readings", str(error))
    codes, given = random_readings(rng, made, 200)
    signal, scale = made.alarm.outputs[0].signal, made.alarm.signals[0].scale
    for code, near in zip(codes_out(made, codes).tolist(), given, strict=True):
        try:
            low, high = np.clip([float(end) for end in interval(near)], *signal.bounds)
        except ZeroDivisionError:
            continue
        assert low - 2.5 * scale <= code * scale <= high + 2.5 * scale, text
    assert check_sequences(made.compiled.plan, sanitised(made), 1000).failure is None
    compiles_clean(made, tmp_path)


@pytest.mark.parametrize("seed", range(12))
def test_a_random_condition_is_right_unless_a_code_decides(seed, tmp_path):
    rng, made = random.Random(seed), None
    while not made:
        sides = [random_formula(rng, rng.randint(0, 2)) for _ in range(5)]
        signs = rng.choices(list(COMPARISONS), k=3)
        text = "{0} {5} {1} {6} {2} or not {3} {7} {4}".format(*(t for t, _ in sides), *signs)
        try:
            made = alarm_of(rig(None, {name: random_sensor(rng) for name in "abc"}, when=text))
        except InputError as error:
            assert re.search(CANNOT_CHANGE, str(error))
    codes, given = random_readings(rng, made, 200)
    for code, near in zip(codes_out(made, codes).tolist(), given, strict=True):
        try:
            values = [interval(near) for _, interval in sides]
        except ZeroDivisionError:
            continue
        p, q, r = (
            {COMPARISONS[sign](x, y) for x in values[i] for y in values[i + 1]}
            for sign, i in zip(signs, (0, 1, 3), strict=True)
        )
        assert code in {(x and y) or not z for x in p for y in q for z in r}, text
    assert check_sequences(made.compiled.plan, sanitised(made), 1000).failure is None
    compiles_clean(made, tmp_path)


@pytest.mark.parametrize("sensor", [{"range": [0, 102.3]}, {"range": [102.3, 0]}, NTC])
@pytest.mark.parametrize("sign", COMPARISONS)
def test_a_sensor_against_a_number_is_exact_at_every_code(sensor, sign):
    made = alarm_of(rig(None, {"a": {"bits": 10, **sensor}}, when=f"45.3 {sign} a"))
    own = made.alarm.sensors[0]
    codes = np.arange(own.rated[0], own.rated[1] + 1)
    expected = COMPARISONS[sign](45.3, own.value(codes).round(9))
    assert (codes_out(made, {"a": codes}) == expected).all()
    assert not any(isinstance(s, Declare) for s in statements(made.alarm.signals[0].routine.body))
    assert check_sequences(made.compiled.plan, made.compiled.host, 1000).failure is None
