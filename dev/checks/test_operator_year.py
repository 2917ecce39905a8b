"""A short run of the operator's year. `operator_year.py` itself runs the long one."""

import pytest
from operator_year import Year, live_a_year

BEGINNINGS = [
    [Year.register, Year.erase, Year.back_up, Year.erase, Year.recover, Year.compact],
    [Year.set, Year.apply, Year.enrol, Year.grow, Year.stage, Year.erase, Year.rotate, Year.kill],
]


@pytest.mark.parametrize("seed", range(len(BEGINNINGS)))
def test_the_fleet_keeps_to_its_model(tmp_path, seed):
    live_a_year(tmp_path, seed, operations=3, first=BEGINNINGS[seed])
