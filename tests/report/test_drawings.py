"""The report's SVG figures."""

import numpy as np
from scipy.spatial.transform import Rotation

from hbindex.report.drawings import draw_density_svg


def test_observed_rotation_is_drawn_at_its_angle_from_the_predicted_one():
    predicted_rotation = Rotation.from_rotvec([0, 1, 0])
    predicted_density = np.array([[0, *predicted_rotation.as_quat(), 3, 3, 3, 0, 0, 0]], np.float32)
    observed_rotation = predicted_rotation * Rotation.from_rotvec([40, 0, 0], degrees=True)
    svg = draw_density_svg(predicted_density, observed_rotation.as_rotvec())
    assert ">60°<" in svg
    assert 'class="observed" cx="60"' in svg  # 40° is two thirds of the outer ring's 90 pixels
