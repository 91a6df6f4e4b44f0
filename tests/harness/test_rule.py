import json

import pytest

from flopcal.errors import InputError
from flopcal.harness.rule import STANDARD, Operation, Rule

MIX = {
    Operation("add", "float64", "256"): 1000,
    Operation("fma", "float32", "512"): 100,
    Operation("minmax", "float64", "scalar"): 10,
    Operation("mul", "float80", "x87"): 1,
    Operation("compare", "float64", "128"): 50_000,
}
ARITHMETIC = {"add": 1, "mul": 1, "div": 1, "sqrt": 1, "fma": 2}


def test_the_standard_rule_counts_arithmetic_fma_twice_and_x87():
    assert STANDARD.flops(MIX) == 1201


def test_a_pmu_rule_may_add_minmax_and_miss_x87():
    assert Rule.of("pmu", {**ARITHMETIC, "minmax": 1}, x87=False).flops(MIX) == 1210


def test_an_exception_outranks_its_class():
    rule = Rule.of("pmu", ARITHMETIC, x87=True, exceptions={Operation("fma", "float32", "512"): 0})
    assert rule.flops(MIX) == 1001
    assert rule != STANDARD
    assert "fma float32 512 counts 0" in rule.describe()
    assert Rule.from_json(json.loads(json.dumps(rule.to_json()))) == rule


def test_rules_are_equal_by_what_they_count():
    assert Rule.of("other name", ARITHMETIC, x87=True) == STANDARD
    assert Rule.of("standard", ARITHMETIC, x87=False) != STANDARD


@pytest.mark.parametrize("weights", [{"adds": 1}, {"add": -1}, {"add": 1.5}, {"add": 10**30}])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="weight"):
        Rule.of("bad", weights, x87=True)
