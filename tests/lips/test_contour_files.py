import numpy as np

from vsr_htk.lips.contour_files import format_fields


def test_fields_equal_those_of_standard_formatting():
    rng = np.random.default_rng(0)
    random_values = rng.normal(size=2000) * 10 ** rng.uniform(-3, 6, 2000)
    values = np.r_[0, -0.001, 0.999, 9.996, -99.999, 0.125, 100, random_values]
    assert format_fields(values) == "".join(f",{value:.2f}" for value in values)
