import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def room(tmp_path):
    """The YAML of a 6 m by 4 m floor round (0, 0), with a wall at x = 0 from y = -2 to y = 1."""
    greys = np.full((80, 120), 254, np.uint8)
    greys[20:, 60] = 0
    Image.fromarray(greys).save(tmp_path / "room.pgm")
    file = tmp_path / "room.yaml"
    file.write_text(
        "image: room.pgm\nresolution: 0.05\norigin: [-3, -2, 0]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return file
