import pickle

import pytest

from bdx_prep import Bearing
from bdx_prep.bearings import fault_orders
from bdx_prep.support.errors import BdxError

SKF_6205 = {"balls": 9, "ball_diameter": 0.3126, "pitch_diameter": 1.537}


def test_orders_match_those_published_for_the_cwru_bearing():
    published = {"inner": 5.4152, "outer": 3.5848, "ball": 4.7135, "cage": 0.3983}
    assert fault_orders(**SKF_6205) == pytest.approx(published, abs=2e-4)


def test_the_races_of_a_thrust_bearing_share_one_order():
    orders = fault_orders(**SKF_6205, contact_angle=90)
    assert [orders["inner"], orders["outer"], orders["cage"]] == pytest.approx([4.5, 4.5, 0.5])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"balls": 8.5}, "whole number"),
        ({"balls": 0}, "at least 3"),
        ({"ball_diameter": 7.94}, "one unit"),
        ({"pitch_diameter": float("nan")}, "pitch diameter"),
        ({"contact_angle": 120}, "degrees"),
    ],
)
def test_impossible_geometry_is_refused(change, words):
    with pytest.raises(BdxError, match=words):
        fault_orders(**SKF_6205 | change)


def test_a_bearing_is_a_checked_mapping_that_remembers_its_geometry():
    sizes = {"balls": 9, "ball_diameter": 7.94, "pitch_diameter": 39.04}
    bearing = Bearing.from_geometry(**sizes)
    assert bearing == fault_orders(**sizes) == pickle.loads(pickle.dumps(bearing))
    assert bearing.geometry.balls == 9
    assert bearing.frequencies(1797)["outer"] == pytest.approx(107.36, abs=0.01)
    assert Bearing({"outer": 3.5}).geometry is None


@pytest.mark.parametrize("orders", [{}, {"race": 3.0}, {"inner": 0}, {"inner": "5.4"}, {"inner": float("nan")}, 5.4])
def test_a_bearing_refuses_what_are_no_fault_orders(orders):
    with pytest.raises(BdxError):
        Bearing(orders)
