import pytest

from lmscli.errors import Source
from lmscli.syntax.linear import NotLinear, linear_terms
from lmscli.syntax.parser import parse_formula


def test_each_term_of_an_if_keeps_its_conditions():
    terms = linear_terms(parse_formula(Source("if(x < c, a + b*x, x < 9, a, 7)")), "ab")
    cases = {"a": "1, x < 9, 1, 0", "b": "x, x < 9, 0, 0", None: "0, x < 9, 0, 7"}
    assert terms == {name: parse_formula(Source(f"if(x < c, {text})")) for name, text in cases.items()}


def test_an_unknown_in_a_condition_is_not_linear():
    with pytest.raises(NotLinear):
        linear_terms(parse_formula(Source("if(x < a, a, 0)")), "a")
