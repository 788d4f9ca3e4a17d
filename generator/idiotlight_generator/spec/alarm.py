"""Both ways of writing a spec, as one list of rules."""

from .tables import Rule, RuleFault, Spec

MAIN_RULE = "main"
"""The name of the rule that [normal], [fault] and [decision] describe."""


def rules_of(spec: Spec) -> list[Rule]:
    if not spec.rule:
        fault = spec.fault and RuleFault.model_construct(**dict(spec.fault))
        watch = [sensor.name for sensor in spec.sensor]
        rule = Rule.model_construct(name=MAIN_RULE, watch=watch, normal=spec.normal, fault=fault)
        return [_reordered(rule, spec.used)]
    if stands_alone(spec):
        (rule,) = spec.rule
        return [_reordered(rule, [rule.watch.index(sensor.name) for sensor in spec.sensor])]
    return spec.rule


def stands_alone(spec: Spec) -> bool:
    """Whether the alarm is one solved check on all its sensors. That check is then solved together
    with their guards and limits, and places the gauge's warning mark."""
    if len(spec.rule) != 1:
        return not spec.rule
    (rule,) = spec.rule
    if rule.stated or rule.sides or rule.level == "warning":
        return False
    if rule.sized_fault and rule.sized_fault.change:
        return False
    if rule.when is not None or any(sensor.is_switch for sensor in spec.sensor):
        return False
    reads_logs_its_own_way = rule.labels or (rule.normal and spec.logs)
    every = sorted(sensor.name for sensor in spec.sensor)
    return sorted(rule.watch) == every and not reads_logs_its_own_way


def key_of(spec: Spec, rule: str) -> str:
    """What a message about a rule starts with; nothing, if the spec did not name the rule."""
    return f"rule.{rule}" if spec.rule else ""


def _reordered(rule: Rule, places: list[int]) -> Rule:
    return rule.model_copy(
        update={
            "watch": [rule.watch[i] for i in places],
            "normal": rule.normal and rule.normal.of(places),
            "fault": rule.sized_fault and rule.sized_fault.of(places),
        }
    )
