from itertools import product

import numpy as np
import pytest
from helpers import oracle, scripted
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.contingency_tables import mcnemar

import cctom_dspy as cc
from cctom_dspy.eval.intervals import share
from cctom_dspy.eval.paired import holm, paired, sign_flip_p


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=8))
def test_the_exact_test_equals_enumeration(sums):
    totals = [abs(np.dot(signs, sums)) for signs in product((1, -1), repeat=len(sums))]
    assert sign_flip_p(sums) == pytest.approx(np.mean(np.array(totals) >= abs(sum(sums))))


def test_with_one_item_a_story_it_is_mcnemars():
    assert sign_flip_p([1] * 9 + [-1] * 2 + [0] * 20) == pytest.approx(mcnemar([[10, 9], [2, 10]]).pvalue)
    assert holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])


@pytest.mark.parametrize("stories", [12, 50])
def test_intervals_cover_when_the_items_of_a_story_go_together(stories):
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        # Each story has its own chance under each method. The means are 0.5 and 0.7.
        sides = [rng.random((stories, 6)) < rng.beta(*shape, (stories, 1)) for shape in ((1, 1), (1.4, 0.6))]
        before, after = (
            {f"{story}/{item}": (str(story), float(value)) for (story, item), value in np.ndenumerate(side)}
            for side in sides
        )
        difference, single = paired(before, after), share(after.values())
        covered.append((difference.low <= 0.2 <= difference.high, single["low"] <= 0.7 <= single["high"]))
    assert all(0.92 <= rate <= 0.99 for rate in np.mean(covered, axis=0))


def test_verdicts_and_warnings(twins):
    guessing = cc.evaluate("direct", twins, model=scripted())
    perfect = cc.evaluate("cot", twins, model=scripted(oracle(twins)))
    result = cc.compare(guessing, perfect)
    assert {(row["difference"], row["verdict"]) for row in result.rows if row["metric"] == "joint"} == {(1, "better")}
    assert result.warnings == []
    assert "<table>" in result._repr_html_()
    few = cc.compare(guessing, cc.evaluate("cot", twins[:12], model=scripted(oracle(twins), max_calls=8)))
    assert {row["verdict"] for row in few.rows} == {"within noise"}
    assert all(row["low"] < 0 for row in few.rows)
    assert "different items" in few.warnings[0]
    assert "incomplete" in few.warnings[1]


def test_equal_ids_of_unrelated_items_are_not_paired():
    runs = [
        cc.evaluate("direct", [cc.Item(text, "Q?", ("x", "y"), "x")], model=scripted()) for text in ("One.", "Two.")
    ]
    with pytest.raises(cc.InputError, match="shares no scored item"):
        cc.compare(*runs)
