"""Checks of [[rule]] and [[signal]] that need no logs, and what their names stand for."""

from collections.abc import Iterable, Sequence
from itertools import count, pairwise

from . import units
from .checks import check_population, need, suggestion
from .signals import MAX_SIGNALS, Gate, GateTable, Member, members_of
from .tables import MAX_TOGETHER, Rule, Spec

MAX_RULES = 15
"""Each is a bit of a uint16_t, and the sensors' limits take one more."""
LIMIT_RULE = "limit"


class Names:
    """Every name that can be watched."""

    def __init__(self, spec: Spec) -> None:
        self._meanings: dict[str, tuple[str, ...]] = {s.name: (s.name,) for s in spec.sensor}
        self._spec = spec
        self.members: list[Member] = []
        """The spec's signals, and a gate for each distinct `when` and `settle`."""
        for table in spec.signal:
            rate = spec.stream.sample_rate if spec.stream else 1.0
            members = list(members_of(table, self.resolve, rate))
            own = {table.name: tuple(name for m in members for name in m.outputs)}
            own |= {m.name: m.outputs for m in members}
            own |= {name: (name,) for m in members for name in m.outputs}
            for name in own:
                taken = name.lower() in map(str.lower, self._meanings)
                need(not taken, f"two sensors or signals are called {name}; rename one")
            self._meanings |= own
            self.members += members
        total = _counted(self.members)
        need(total <= MAX_SIGNALS, f"there are {total} signals; the limit is {MAX_SIGNALS}")
        gates: dict[object, Member] = {}
        self._gates: dict[str, Member] = {}
        for rule in spec.rule:
            if rule.when is not None:
                gate = self._gate(rule, rule.when, gates.values())
                # Two rates tell a time from a number of samples, even before the logs give one.
                settle = tuple(units.samples(rule.settle, rate) for rate in (1.0, 2.0))
                key = gate.tree, settle, gate.table.settings.windows
                self._gates[rule.name] = gates.setdefault(key, gate)
        # A gate comes as early as it can, so that a signal's fit and its learning can heed it.
        for gate in reversed(gates.values()):
            needed = (
                i for i, each in enumerate(self.members, 1) if {*each.outputs} & {*gate.context}
            )
            self.members.insert(max(needed, default=0), gate)

    def _gate(self, rule: Rule, when: str, others: Iterable[Member]) -> Member:
        taken = {name.lower() for name in (*self._meanings, *(gate.name for gate in others))}
        tried = (f"when_{rule.name}" + f"_{i}" * (i > 1) for i in count(1))
        name = next(name for name in tried if name.lower() not in taken)
        read = self.behind(self.resolve(rule.watch, f"rule.{rule.name}.watch"))
        windows = (member.table.window for member in self.members if read & {*member.outputs})
        keys = Gate(
            when=when, settle=rule.settle, rule=rule.name, windows=tuple(filter(None, windows))
        )
        (member,) = members_of(GateTable.model_construct(name=name, gate=keys), self.resolve, 1.0)
        return member

    def gate_of(self, rule: Rule) -> str | None:
        """The name of the signal that is 1 while the rule runs; None if it has no `when`."""
        return self._gates[rule.name].name if rule.name in self._gates else None

    @property
    def taken(self) -> set[str]:
        return set(self._meanings)

    @property
    def watched(self) -> set[str]:
        """What rules watch directly."""
        return {name for rule in self._spec.rule for name in self.resolve(rule.watch, "")}

    def behind(self, names: Iterable[str], *, context: bool = True) -> set[str]:
        """These, and all that they are computed from."""
        found = set(names)
        for member in reversed(self.members):
            if found & {*member.outputs}:
                found.update(member.of, member.context if context else ())
        return found

    @property
    def context(self) -> set[str]:
        """What a residual takes its expectation from, and the sensors behind a condition.

        A sensor that a rule also watches is not among the latter. If only a signal of it is
        watched, it is context where a `when` names it.
        """
        conditions = [member for member in self.members if member.table.traits.condition]
        read = self.behind(name for member in conditions for name in member.context)
        read -= self.behind(self.watched, context=False)
        read |= {name for gate in self._gates.values() for name in gate.context} - self.watched
        expecting = (m.context for m in self.members if not m.table.traits.condition)
        return (read & {sensor.name for sensor in self._spec.sensor}).union(*expecting)

    def resolve(self, names: Sequence[str], key: str) -> tuple[str, ...]:
        need(names, f"{key} is empty; name a sensor or a signal")
        for name in names:
            need(
                name in self._meanings,
                f"{key} names {name!r}, which is no sensor or earlier signal; "
                + suggestion(name, self._meanings),
            )
        found = tuple(each for name in names for each in self._meanings[name])
        need(len(set(found)) == len(found), f"{key} names the same one twice")
        return found


def _counted(members: Iterable[Member]) -> int:
    """A signal with several outputs counts as one, and so does a group that is made from those."""
    origins, counted = dict[str, str](), set[tuple[str, str]]()
    for member in members:
        origin = origins.get(member.of[0]) if member.of else None
        if origin or len(member.outputs) > 1:
            origins |= dict.fromkeys(member.outputs, origin or member.name)
        counted.add((member.table.name, origin or member.name))
    return len(counted)


def check_rules(spec: Spec) -> None:
    need(spec.stream, "[[rule]] needs [stream], with its sample_rate or sample_period")
    total = len(spec.rule)
    need(
        total <= MAX_RULES,
        f"rule.{spec.rule[-1].name} makes {total} rules, and the limit is {MAX_RULES}; let one "
        "rule watch a list, or split the alarm in two",
    )
    for key in ("normal", "fault", "decision"):
        need(
            key not in spec.model_fields_set,
            f"[{key}] does not go with [[rule]]; give each solved rule its own normal and fault",
        )
    names, seen = Names(spec), {LIMIT_RULE}
    for rule in spec.rule:
        key = f"rule.{rule.name}"
        need(rule.name.lower() not in seen, f"{key}: that name is taken; rename this rule")
        seen.add(rule.name.lower())
        watched = names.resolve(rule.watch, f"{key}.watch")
        need(
            rule.when is not None or "settle" not in rule.model_fields_set,
            f"{key}.settle is how long when must have held; add when, or remove settle",
        )
        need(rule.curve or rule.cool is None, f"{key}.cool needs a curve; add one, or remove cool")
        (_check_stated if rule.stated else _check_direction if rule.sides else _check_solved)(
            spec, rule, key, watched
        )
    assert spec.stream
    for key in (
        "on_delay",
        "hysteresis",
        "detect_within",
        *(["false_alarms"] if not spec.logs else []),
    ):
        need(
            getattr(spec.stream, key) is None or not all(rule.stated for rule in spec.rule),
            f"stream.{key} acts only on solved rules, and all are stated; remove it "
            "(a stated rule has for and clear)",
        )
    for key in ("on_delay", "hysteresis", "detect_within"):
        need(
            getattr(spec.stream, key) is None or not all(r.stated or r.sides for r in spec.rule),
            f"stream.{key} acts only on a rule that states the size of its fault; remove it",
        )
    used = names.behind([*names.watched, *filter(None, map(names.gate_of, spec.rule))])
    for table in spec.signal:
        need(
            any(used & {*m.outputs} for m in names.members if m.table is table),
            f"no rule watches signal.{table.name}; add one, or remove the signal",
        )


def _unwanted(rule: Rule, keys: Iterable[str]) -> str:
    given = (key for key in keys if getattr(rule, key) is not None)
    return next((Rule.model_fields[key].alias or key for key in given), "")


def _check_stated(spec: Spec, rule: Rule, key: str, watched: Sequence[str]) -> None:
    extra = _unwanted(rule, ("normal", "fault", "labels", "detect_within"))
    need(not extra, f"{key} is stated by its bounds, so {extra} has no effect; remove one of them")
    if rule.curve:
        _check_curve(spec, rule, key)
        return
    bounds = [bound for bound in (rule.below, rule.above) if bound is not None]
    need(
        len(bounds) == 1 or bounds[0] < bounds[1],
        f"{key} has below ({rule.below}) at or over above ({rule.above}), so every reading is past "
        "one; swap them",
    )
    if rule.clear is None:
        return
    need(
        len(rule.clear) == len(bounds),
        f"{key}.clear needs one value for each bound: "
        + ("[low, high]" if len(bounds) > 1 else "a number"),
    )
    ordered = [rule.below, *rule.clear, rule.above]
    given = [value for value in ordered if value is not None]
    need(
        given == sorted(given),
        f"{key}.clear is on the wrong side; it must lie on the healthy side of the bound",
    )


def _check_curve(spec: Spec, rule: Rule, key: str) -> None:
    assert rule.curve and spec.stream
    extra = _unwanted(rule, ("above", "below", "lasting", "clear"))
    need(not extra, f"{key} has both curve and {extra}; keep one")
    rate = spec.stream.sample_rate or 1.0
    times = [units.samples(time, rate) for _, time in rule.curve]
    need(
        all(a > b for a, b in pairwise([*times, 0])),
        f"{key}.curve needs times above 0, each shorter than the one before; start with the "
        "mildest reading",
    )
    steps = [b - a for (a, _), (b, _) in pairwise(rule.curve)]
    need(
        min(steps) > 0 or max(steps) < 0,
        f"{key}.curve needs readings that all rise or all fall, with none twice",
    )
    need(rule.cool is None or units.samples(rule.cool, rate), f"{key}.cool must be above 0")


def _check_direction(spec: Spec, rule: Rule, key: str, watched: Sequence[str]) -> None:
    extra = _unwanted(rule, ("lasting", "clear", "normal", "labels", "detect_within"))
    need(
        not extra,
        f"{key} states only the direction of its fault, so {extra} has no effect; remove it, or "
        "state a bound or the size of the fault",
    )
    need(
        spec.logs,
        f"{key} states no bound and no size of fault, so it needs healthy logs; name them in "
        "data.files, or add above or below",
    )
    need(
        spec.stream and spec.stream.false_alarms,
        f'{key} is solved, so stream.false_alarms is needed; give a budget such as "1/year"',
    )


def _check_solved(spec: Spec, rule: Rule, key: str, watched: Sequence[str]) -> None:
    extra, fault = _unwanted(rule, ("lasting", "clear")), rule.sized_fault
    need(not extra, f"{key} has {extra}, but no bound; add above or below")
    labelled = spec.logs and spec.logs.label is not None
    need(
        fault or labelled,
        f"{key} says nothing of what is wrong; add above or below, a fault, or labelled logs",
    )
    need(not (fault and rule.labels), f"{key} has both fault and labels; keep one")
    need(
        rule.normal or spec.logs,
        f"{key}.normal is missing; give its mean and sigma, or healthy logs in data.files",
    )
    need(
        spec.stream and spec.stream.false_alarms,
        f'{key} is solved, so stream.false_alarms is needed; give a budget such as "1/year"',
    )
    if normal := rule.normal:
        need(fault, f"{key} learns its fault from the logs, and its normal too; remove normal")
        need(normal.mean, f"{key}.normal.mean is missing")
        need(normal.sigma or normal.covariance, f"{key}.normal.sigma (or covariance) is missing")
        check_population(f"{key}.normal", normal, list(watched))
    if fault:
        ways = [way for way in (fault.mean, fault.shift, fault.change) if way]
        need(len(ways) == 1, f"{key}.fault needs one of mean, shift and change")
    if fault and fault.change:
        need(
            len(fault.change) in (1, len(watched)) and min(fault.change) > 0,
            f"{key}.fault.change must be above 0: one value, or one for each of the watched",
        )
        need(
            not (fault.sigma or fault.covariance),
            f"{key}.fault.change keeps the healthy noise; remove its sigma",
        )
        return
    need(
        len(watched) <= MAX_TOGETHER,
        f"{key} weighs {len(watched)} signals together, and the limit is {MAX_TOGETHER}",
    )
    if fault:
        check_population(f"{key}.fault", fault, list(watched))
