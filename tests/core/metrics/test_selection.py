import numpy as np
import pytest

from treeaudit_core.metrics.selection import selection_stability


def of(rows):
    matrix = np.array([list(map(int, row)) for row in rows.split()])
    return selection_stability([np.flatnonzero(row) for row in matrix], matrix.shape[1])


def test_the_values_of_nogueiras_own_notebook():
    assert of("110 110 110")["value"] == 1
    assert of("110 011 101")["value"] == pytest.approx(-0.5)
    result = of(
        "1111000000 0001011100 0100011100 1100101000 0110110000 "
        "0111001000 1001000011 0001011100 0011110000 0000100111"
    )
    assert result["value"] == pytest.approx(-0.037037037)
    assert result["standard_error"] ** 2 == pytest.approx(0.005166667)
    assert result["upper"] - result["lower"] == pytest.approx(2 * 1.959964 * 0.005166667**0.5)


@pytest.mark.parametrize("rows", ["111 111", "000 000"])
def test_it_is_undefined_when_there_is_no_choice(rows):
    assert of(rows) is None
