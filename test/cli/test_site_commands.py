"""`astar-planner lanes`, `check` and `plan --mesh`."""

import json
import subprocess
import sys

import pytest
from PIL import Image

from astar_planner import load_graph
from astar_planner.cli.main import main

pytestmark = pytest.mark.slow


@pytest.fixture
def run(capsys, room, monkeypatch):
    monkeypatch.chdir(room.parent)
    room.with_name("stations.csv").write_text("name,x,y,yaw\nWest,-2,-1,\nØst $1,2,-1,1.5\n")

    def run(command, *options):
        code = main([command, room.name, *map(str, options)])
        return code, "".join(capsys.readouterr())

    return run


def write_site(file, nodes, edges, zones=()):
    """`nodes` are (x, y) or (x, y, name). Lanes count from 100, and `zones` are (box, tags)."""
    features = [
        ({"id": n, "metadata": {"name": name[0]} if name else {}}, "Point", [x, y])
        for n, (x, y, *name) in enumerate(nodes)
    ]
    features += [
        ({"id": n, "startid": a, "endid": b}, "LineString", [])
        for n, (a, b) in enumerate(edges, 100)
    ]
    features += [
        ({"id": 900, "metadata": tags}, "Polygon", [[[a, b], [c, b], [c, d], [a, d], [a, b]]])
        for (a, b, c, d), tags in zones
    ]
    features = [
        {"properties": p, "geometry": {"type": t, "coordinates": c}} for p, t, c in features
    ]
    file.write_text(json.dumps({"features": features}))
    return file.name


NODES = [(-2, -1, "west"), (-2, 1.5), (2, 1.5), (2, -1, "east")]
ONE_WAY = [(0, 1), (1, 2), (2, 3)]
BOTH_WAYS = ONE_WAY + [(b, a) for a, b in ONE_WAY]


def findings(run, *options):
    code, text = run("check", "--json", "--lanes", *options)
    return code, {(f["kind"], f["subject"]): f for f in json.loads(text)["findings"]}


def test_generated_lanes_pass_the_check_and_are_the_same_each_time(run, tmp_path):
    options = ["--stations", "stations.csv", "--output"]
    code, text = run("lanes", *options, "a.geojson", "--plot", "a")
    assert code == 0 and "2 stations" in text and Image.open("a.png").width > 800
    assert load_graph("a.geojson").stations == {"West": (-2, -1), "Øst $1": (2, -1, 1.5)}
    assert findings(run, "a.geojson") == (0, {})
    command = [sys.executable, "-m", "astar_planner.cli.main", "lanes", "room.yaml"]
    subprocess.run([*command, *options, "b.geojson"], check=True)
    assert (tmp_path / "a.geojson").read_bytes() == (tmp_path / "b.geojson").read_bytes()


def test_the_file_has_what_nav2s_loader_needs(run, tmp_path):
    run("lanes", "--stations", "stations.csv", "--output", "a.geojson")
    text = (tmp_path / "a.geojson").read_text()
    features = json.loads(text)["features"]
    ids = [each["properties"]["id"] for each in features]
    assert ids == list(range(len(ids)))  # unsigned, and each used once
    assert "null" not in text  # on which its reader of metadata throws
    assert {each["geometry"]["type"] for each in features} == {"Point", "MultiLineString"}


def test_no_file_is_replaced_unless_forced_and_no_input_even_then(run, tmp_path):
    (kept := tmp_path / "a.geojson").write_text("mine")
    for options in (["--output", kept], ["--output", "new", "--plot", "room.pgm"]):
        assert run("lanes", *options)[0] == 2
    code, text = run("lanes", "--stations", "stations.csv", "--output", "stations.csv", "--force")
    assert code == 2 and "would replace the input" in text
    (tmp_path / "stations.csv").write_text("name,x,y\nin the wall,0,0\n")
    code, text = run("lanes", "--stations", "stations.csv", "--output", kept, "--force")
    assert code == 1 and "'in the wall'" in text and kept.read_text() == "mine"
    assert run("lanes", "--output", kept, "--force")[0] == 0 and len(load_graph(kept).edges)


def test_lanes_keep_out_of_a_zone(run, tmp_path):
    zones = write_site(tmp_path / "z.geojson", [], [], [((0.5, -3, 4, 3), {"keepout": True})])
    assert run("lanes", "--zones", zones, "--output", "a.geojson")[0] == 0
    assert load_graph("a.geojson").positions[:, 0].max() < 0.5 - 0.22


def test_check_says_where_a_lane_is_too_narrow_and_by_how_much(run, tmp_path):
    lanes = write_site(
        tmp_path / "l.geojson", [(-2, -1, "west"), (-2, 1.1), (2, 1.1), NODES[3]], BOTH_WAYS
    )
    code, found = findings(run, lanes, "--plot", "found.png")
    assert code == 0 and set(found) == {("too_narrow", 101), ("too_narrow", 104)}  # it can go round
    narrow = found["too_narrow", 101]
    assert narrow["short_by"] == pytest.approx(0.12) and narrow["y"] == pytest.approx(1.1)
    assert narrow["x"] == pytest.approx(0.025, abs=0.08) and Image.open("found.png").width > 800
    box = "[[0.3, 0.15], [-0.3, 0.15], [-0.3, -0.15], [0.3, -0.15]]"
    assert findings(run, lanes, "--footprint", box)[1]["too_narrow", 101][
        "short_by"
    ] == pytest.approx(0.05)


def test_check_names_a_station_that_is_too_tight_or_out_of_reach(run, tmp_path):
    lanes = write_site(tmp_path / "l.geojson", [*NODES, (0.15, -1, "tight")], BOTH_WAYS)
    code, found = findings(run, lanes)
    assert code == 1 and set(found) == {("does_not_fit", "tight")}
    assert found["does_not_fit", "tight"]["short_by"] == pytest.approx(0.12)

    lanes = write_site(
        tmp_path / "l.geojson", NODES, BOTH_WAYS, [((0, 0, 1, 3), {"keepout": True})]
    )
    assert run("check", "--lanes", lanes)[0] == 0
    for options in (["--zones", lanes], ["--robot-radius", 0.6], ["--closed-lanes", 101]):
        code, text = run("check", "--lanes", lanes, *options)
        assert code == 1 and "Station 'east' at (2.00, -1.00) cannot be reached from 'west'" in text


def test_check_names_the_lanes_that_lead_nowhere(run, tmp_path):
    lanes = write_site(tmp_path / "l.geojson", NODES, BOTH_WAYS[:-1])
    code, found = findings(run, lanes)
    assert code == 1 and set(found) == {("unreachable", "east"), ("leads_nowhere", 102)}
    free = [((1, -1.5, 2.8, 1.8), {"free": True})]
    lanes = write_site(tmp_path / "l.geojson", NODES, BOTH_WAYS[:-1], free)
    assert findings(run, lanes, "--zones", lanes) == (0, {})
    lanes = write_site(tmp_path / "l.geojson", [*NODES, (-1, -1)], [*BOTH_WAYS, (4, 0)])
    assert set(findings(run, lanes)[1]) == {("no_way_in", 106)}
    assert run("check")[0] == 2


def test_plan_takes_the_mesh_and_draws_it(run):
    trip = ["--mesh", "--start", -2, -1, "--goal", 2, -1]
    code, text = run("plan", *trip, "--yaw", 1, "--json", "--plot", "mesh.png")
    result = json.loads(text)
    assert code == 0 and result["poses"][-1] == [2, -1, 1] and Image.open("mesh.png").width > 800
    assert result["length"] == pytest.approx(6.0, abs=0.05)
    assert "Route of" in run("plan", *trip, "--via", -2, 1)[1]
    code, text = run("plan", *trip, "--robot-radius", 0.6, "--plot", "none.png")
    assert code == 1 and "no_path" in text and Image.open("none.png")
