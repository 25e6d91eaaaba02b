"""No output replaces an input."""

import os

import pytest
from PIL import Image

from astar_planner.cli.main import main


def with_image(room, name):
    Image.open(room.with_suffix(".pgm")).save(room.parent / name, "png")
    room.write_text(room.read_text().replace("room.pgm", name))
    return room.parent / name


@pytest.mark.parametrize(
    "plot", ["room.png", "room", "room.", "new/../room.png", "soft.png", "hard.png", "yaml.svg"]
)
def test_a_plot_never_replaces_the_map(room, plot, monkeypatch, capsys):
    monkeypatch.chdir(room.parent)
    image = with_image(room, "room.png")
    os.symlink(image, "soft.png")
    os.link(image, "hard.png")
    os.symlink(room, "yaml.svg")
    before = image.read_bytes(), room.read_bytes()
    assert main(["plan", str(room), "--start", "1", "1", "--goal", "2", "1", "--plot", plot]) == 2
    assert "would replace the input" in capsys.readouterr().err
    assert (image.read_bytes(), room.read_bytes()) == before


@pytest.mark.parametrize(
    ("command", "name"), [(["demo", "--map"], "demo.png"), (["world"], "walls.stl")]
)
def test_nor_does_a_file_in_an_output_folder(room, command, name, capsys):
    with_image(room, name)
    assert main([*command, str(room), "--output", str(room.parent)]) == 2
    assert f"{name} would replace the input" in capsys.readouterr().err
