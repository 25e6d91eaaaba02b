"""`matrix`, `nearest` and `--lanes`."""

import json

import pytest

from astar_planner.cli.main import main
from astar_planner.cli.places import read_places
from astar_planner.maps.map_files import save_map
from support.lanes import hall
from support.zones import rectangle, save_site, zone

PLACES = "name,x,y\ndock,-1,-1\n=desk,1,-1\nyard,9,9\n"


@pytest.fixture
def places(tmp_path):
    file = tmp_path / "places.csv"
    file.write_text(PLACES)
    return file


def run(capsys, *arguments):
    return main([*map(str, arguments)]), *capsys.readouterr()


def test_the_matrix_has_the_costs_of_plan(room, places, capsys):
    _, out, _ = run(capsys, "plan", room, "--start", -1, -1, "--goal", 1, -1, "--json")
    cost = json.loads(out)["cost"]
    code, out, _ = run(capsys, "matrix", room, places)
    assert (code, out.splitlines()[:2]) == (
        0,
        ["from,dock,'=desk,yard", f"dock,0.000,{cost:.3f},inf"],
    )
    result = json.loads(run(capsys, "matrix", room, places, "--to", places, "--json")[1])
    assert result["goals"] == ["dock", "=desk", "yard"]
    assert result["costs"][1] == [pytest.approx(cost, 1e-4), 0, None]
    code, out, _ = run(capsys, "matrix", room, places, "--max-iterations", 5)
    assert (code, out.splitlines()[1]) == (1, "dock,0.000,nan,inf")


def test_the_matrix_names_a_moved_goal_and_tells_a_limit_from_no_route(room, places, capsys):
    places.write_text("name,x,y\ndock,-1,-1\nshelf,0.15,-1\nyard,9,9\n")
    code, out, warning = run(capsys, "matrix", room, places, "--json")
    assert code == 0 and "moved: 'shelf' by 0.1" in warning
    plan = json.loads(run(capsys, "plan", room, "--start", -1, -1, "--goal", 0.15, -1, "--json")[1])
    assert json.loads(out)["moved"] == {"shelf": pytest.approx(plan["goal_offset"])}
    code, out, warning = run(capsys, "matrix", room, places, "--json", "--max-iterations", 5)
    at_limit = json.loads(out)["at_limit"]
    assert code == 1 and ["dock", "shelf"] in at_limit and ["dock", "yard"] not in at_limit
    assert "met a limit, the first from 'dock' to 'shelf'" in warning
    code, out, _ = run(capsys, "nearest", room, places, "--start", 2, 1, "--max-iterations", 5)
    assert code == 1 and "iteration_limit" in out


def test_the_nearest_place_is_by_route_and_not_by_distance(room, places, capsys):
    places.write_text("x,y\n0.5,-1\n-2.5,1\n")
    code, out, _ = run(capsys, "nearest", room, places, "--start", -0.5, -1)
    assert code == 0 and out.startswith("Nearest: 2.\nPath of")
    assert run(capsys, "nearest", room, places, "--start", 9, 9)[0] == 1


@pytest.mark.slow
def test_a_plan_keeps_to_the_lanes_of_a_file_and_draws_them(room, tmp_path, capsys):
    points = [
        {"properties": {"id": name}, "geometry": {"type": "Point", "coordinates": [-2, y]}}
        for name, y in enumerate((-1, 1))
    ]
    lane = {"properties": {"id": 7, "startid": 0, "endid": 1}, "geometry": {"type": "LineString"}}
    lanes, plot = tmp_path / "lanes.geojson", tmp_path / "plot.svg"
    lanes.write_text(json.dumps({"features": [*points, lane]}))
    trip = "plan", room, "--start", -2, -1, "--goal", -2, 1
    assert "Lanes: 7." in run(capsys, *trip, "--lanes", lanes)[1]
    code, out, _ = run(capsys, *trip, "--lanes", lanes, "--closed-lanes", 7, "--plot", plot)
    assert code == 1 and "closed: lane 7" in out and "closed lane" in plot.read_text()
    assert run(capsys, *trip, "--closed-lanes", 7)[0] == 2


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffName;Y;X;note\r\n\r\ndock;2;1.5;by the door\r\n;;;\r\n",
        'name, x, y, yaw\n"dock", 1.5, 2,\n',
        "x\ty\tname\n1.5\t2\tdock",
        "sep=;\nOur docks, 2027\n\nname;x;y\ndock;1,5;2",
    ],
)
@pytest.mark.filterwarnings("error")
def test_places_as_spreadsheets_save_them(places, text):
    places.write_bytes(text.encode())
    assert read_places(places) == {"dock": (1.5, 2.0)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1,2\n", "must name the columns"),
        (b"x,y\n", "no places"),
        (b"Docks\nx;y\n1.000,5;2\n", "line 3: x must be a number"),
        (b"x,y\n1,5,2,5\n", "line 2 has more values"),
        (b"x,y,yaw\n1,2,0\n2,2,90\n", "line 3: a yaw of 90 is more than a whole turn; if it is in"),
        (b"x (ft),y (ft)\n1,2\n", "the unit of x must be one of m,"),
        (b"x,y\n1,nan\n", "line 2: y"),
        (b"name,x,y\na,1,2\na,2,3\n", "line 3: an earlier place"),
        (b"name,x,y\nB\xfcro,1,2\n", "not UTF-8"),
    ],
)
def test_a_bad_file_of_places_is_named(room, places, capsys, content, cause):
    places.write_bytes(content)
    code, _, error = run(capsys, "matrix", room, places)
    assert code == 2 and "places.csv" in error and cause in error


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("name,x,y,theta", "dock,1.5,2,1.5708"),
        ("Name,X (m),Y [m],Yaw (rad)", "dock,1.5,2,1.5708"),
        ("Station,x_mm,y cm,Heading (°)", "dock,1500,200,90"),
        ("name,x,y,yaw_deg", "dock,1.5,2,90"),
        ("name,label,x,x_old,y,angle,yaw", "dock,by the door,1.5,7,2,30,1.5708"),
    ],
)
def test_columns_with_other_names_and_units(places, header, row):
    places.write_text(f"{header}\n{row}\n", encoding="utf-8")
    assert read_places(places) == {"dock": pytest.approx((1.5, 2, 1.5708), abs=1e-4)}


@pytest.mark.parametrize("last", ["Total,3,4", "TOTAL:,,", "Average,1.5,2"])
def test_a_row_of_totals_is_no_place(places, last):
    places.write_text(f"name,x,y\na,1,1\nb,2,3\n{last}\n")
    with pytest.warns(UserWarning, match="line 4"):
        assert [*read_places(places)] == ["a", "b"]


def test_a_column_that_may_have_been_the_yaw_is_named(places):
    places.write_text("x,y,qz,qw\n1,2,0,1\n")
    with pytest.warns(UserWarning, match="no yaw; not read: qz, qw"):
        read_places(places)


def test_stations_zones_and_times_on_the_command_line(tmp_path, capsys):
    site = save_site(tmp_path / "site.geojson", zone(rectangle(8, 0, 12, 4), abs_speed_limit=0.5))
    floor, picture = save_map(tmp_path / "hall.yaml", hall()), tmp_path / "trip.png"
    site_options = "--lanes", site, "--zones", site, "--json"
    trip = "--start", "dock", "--goal", "Bay 7", "--plot", picture
    result = json.loads(run(capsys, "plan", floor, *trip, *site_options)[1])
    assert result["cost"] == pytest.approx(25, 0.01) and picture.stat().st_size
    assert 26 < result["duration"] == result["times"][-1] < 30
    (places := tmp_path / "places.csv").write_text("x,y,yaw\n2,2,0.5\n")
    (goals := tmp_path / "goals.csv").write_text("x,y\n18,7\n")
    out = run(capsys, "matrix", floor, places, "--to", goals, "--times", *site_options)[1]
    assert json.loads(out)["times"] == [[result["duration"]]]
    code, _, err = run(capsys, "plan", floor, "--start", -1, 2, "--goal", "Bay 8", *site_options)
    assert code == 2 and "try 'Bay 7'" in err
