"""Map files as people save them give the same grid, and broken ones a line that says why."""

import io
import os

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from astar_planner import Grid, load_map

pytestmark = pytest.mark.filterwarnings("error")

GREYS = np.array([[0, 205, 254], [254, 254, 0]], np.uint8)
OCCUPANCY = [[0, 0, 100], [100, -1, 0]]  # the image's bottom row comes first
YAML = """\
image: map.pgm
resolution: 0.05
origin: [-1.5, 2.0, 0.25]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
"""
MOVING_AI = "type octile\nheight 2\nwidth 4\nmap\n.GS@\nOTW.\n"


@pytest.fixture
def save(tmp_path):
    """Write a YAML and its image into a folder with an awkward name, and return the YAML."""
    folder = tmp_path / "mes cartes é 地図"
    folder.mkdir()

    def write(text=YAML, image=None, name="map.pgm", **options):
        if isinstance(image, bytes):
            (folder / name).write_bytes(image)
        else:
            (image or Image.fromarray(GREYS)).save(folder / name, **options)
        file = folder / "floor.yaml"
        file.write_bytes(text.replace("map.pgm", name).encode() if isinstance(text, str) else text)
        return file

    return write


def refusal(file):
    with pytest.raises(ValueError, match=file.name) as failure:
        load_map(file)
    assert "\n" not in str(failure.value)
    return str(failure.value).replace(str(file.parent), "")


SAME_YAML = {
    "plain": YAML,
    "byte-order mark": YAML.encode("utf-8-sig"),
    "UTF-16": YAML.encode("utf-16"),
    "CRLF": YAML.replace("\n", "\r\n"),
    "comments": "# étage 2\n" + YAML.replace("\n", "  # note\n"),
    "Latin-1 comment": ("# étage Â\x85 2: [\n" + YAML).encode("latin-1"),
    "GBK comment": YAML.replace("\n", " # 二楼地图\n").encode("gbk"),
    "OpenCV's directive": f"%YAML:1.0\n{YAML}",
    "OpenCV's directive and marker": f"%YAML:1.0\r\n---\r\n{YAML}",
    "standard directive": f"%YAML 1.2\n---\n{YAML}",
    "extra keys": YAML + "building: {name: B, floors: [1, 2]}\nsaved: 2024-13-45\n[a]: b\n",
    "document markers": f"---\n{YAML}...\n---\nnotes\n",
    "tabs": YAML.replace(": ", ":\t").replace("\n", "\t\n"),
    "exponent": YAML.replace("0.05", "5e-2"),
    "no leading zero": YAML.replace("0.05", ".05"),
    "quotes": YAML.replace("0.05", "'0.05'").replace("map.pgm", '"./map.pgm"'),
    "block list": YAML.replace("[-1.5, 2.0, 0.25]", "\n  - -1.5\n  - +2\n  - 0.25"),
    "negate false": YAML.replace("negate: 0", "negate: False"),
    "negate no": YAML.replace("negate: 0", "negate: no"),
    "mode in capitals": YAML + "mode: TRINARY\n",
}


@pytest.mark.parametrize("text", SAME_YAML.values(), ids=SAME_YAML)
def test_every_spelling_of_the_yaml_gives_the_same_grid(save, text):
    grid = load_map(save(text))
    assert (grid.data.tolist(), grid.resolution, grid.origin) == (OCCUPANCY, 0.05, (-1.5, 2, 0.25))


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        *[(mode, "plan é 2.png") for mode in ("L", "LA", "RGB", "RGBA", "P")],
        *[("RGB", name) for name in ("map.ppm", "map.bmp", "map.tif")],
        ("P", "map.gif"),
    ],
)
def test_every_kind_of_image_gives_the_same_grid(save, mode, name):
    image = Image.fromarray(GREYS).convert("RGB").convert(mode, palette=Image.Palette.ADAPTIVE)
    assert load_map(save(image=image, name=name)).data.tolist() == OCCUPANCY


def test_sixteen_bits_are_scaled_not_clipped(save):
    deep = GREYS.astype(np.uint16) * 257
    assert load_map(save(image=Image.fromarray(deep), name="map.png")).data.tolist() == OCCUPANCY
    pgm = b"P5 3 2 65535\n" + deep.astype(">u2").tobytes()
    assert load_map(save(image=pgm)).data.tolist() == OCCUPANCY


def test_a_text_pgm_with_comments_and_its_own_white(save):
    pgm = b"P2\r\n# by hand\r\n3 2\r\n100\r\n0 50 100\r\n100 100 0\r\n"
    assert load_map(save(image=pgm)).data.tolist() == OCCUPANCY


@pytest.mark.parametrize("name", ["map.png", "map.pbm"])
def test_one_bit_is_black_and_white(save, name):
    grid = load_map(save(image=Image.fromarray(GREYS > 0), name=name))
    assert grid.data.tolist() == [[0, 0, 100], [100, 0, 0]]


def row_of(save, pixels, text=YAML, **options):
    image = Image.fromarray(np.array([pixels], np.uint8))
    return load_map(save(text, image, "map.png", **options)).data[0].tolist()


def test_colours_count_by_their_brightness(save):
    assert row_of(save, [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)]) == [100, -1, 100, 0]


def test_any_transparency_is_unknown_except_in_raw_mode(save):
    pixels = [(0, 0, 0, 255), (0, 0, 0, 254), (255, 255, 255, 0)]
    assert row_of(save, pixels) == row_of(save, pixels, YAML + "mode: scale") == [100, -1, -1]
    assert row_of(save, pixels, YAML + "mode: raw") == [0, 0, -1]
    assert row_of(save, [0, 254, 255], transparency=255) == [100, 0, -1]


@pytest.mark.parametrize("negate", ["1", "true", "2"])
def test_negate_makes_white_occupied(save, negate):
    assert row_of(save, [0, 128, 255], YAML.replace("negate: 0", f"negate: {negate}")) == [
        0,
        -1,
        100,
    ]


def test_scale_mode_grades_the_greys_between_the_thresholds(save):
    assert row_of(save, [0, 90, 128, 205, 254], YAML + "mode: Scale") == [100, 99, 67, 0, 0]


def test_raw_mode_ignores_negate_and_the_thresholds(save):
    text = YAML.replace("negate: 0", "negate: 1") + "mode: raw"
    assert row_of(save, [0, 37, 100, 101, 205, 255], text) == [0, 37, 100, -1, -1, -1]


def test_a_grey_on_a_threshold_belongs_to_that_side(save):
    text = YAML.replace("0.65", "1").replace("0.196", "0")
    assert row_of(save, [0, 1, 254, 255], text) == [100, -1, -1, 0]


def test_the_savers_grey_is_never_free_in_trinary_mode(save):
    text = YAML.replace("0.196", "0.25")
    assert row_of(save, [0, 204, 205, 206, 254], text) == [100, 0, -1, 0, 0]
    assert row_of(save, [205], text + "mode: scale") == [0]
    # In a mask, a grey that made a zone still does.
    assert row_of(save, [205], YAML.replace("0.65", "0.15").replace("0.196", "0.1")) == [100]


@pytest.mark.parametrize("free_thresh", ["0.196", "0.25"])
@pytest.mark.parametrize(
    "pgm",
    [
        b"P5\n3 2\n254\n" + GREYS.tobytes(),
        b"P2 3 2 254 0 205 254 254 254 0",
        b"P2 3 2 100 0 80 100 100 100 0",
        b"P5 3 2 65535\n" + (GREYS.astype(">u2") * 256).astype(">u2").tobytes(),
        b"P5\r\n# saved\r\n3 2\r\n255\r\n" + GREYS.tobytes(),
        b"P5\n3 2\n255 \n" + GREYS.tobytes(),
        b"P5\n3 2\n255\n\n" + GREYS.tobytes(),
        b"P6\r\n3 2\r\n255\r\n" + GREYS.repeat(3).tobytes(),
        b"P5\n3 2\n255\n\n" + GREYS.tobytes()[1:] + b"\n",  # a first pixel of 10
        b"P5\r3 2\r255\r\n" + GREYS.tobytes()[1:],
    ],
)
def test_every_pgm_of_the_savers_greys_gives_the_same_grid(save, pgm, free_thresh):
    assert load_map(save(YAML.replace("0.196", free_thresh), pgm)).data.tolist() == OCCUPANCY


def test_a_binary_pgm_whose_pixels_got_new_line_endings_is_refused(save):
    pgm = b"P5\n3 2\n255\n" + bytes([0, 10, 254, 254, 254, 0])
    assert "line endings" in refusal(save(image=pgm.replace(b"\n", b"\r\n")))


def test_a_png_loads_whatever_metadata_an_editor_left_in_it(save):
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", "x" * 3_000_000, zip=True)
    file = save(name="map.png", pnginfo=notes, icc_profile=bytes(3_000_000))
    assert load_map(file).data.tolist() == OCCUPANCY


def test_an_images_name_is_taken_byte_for_byte(save):
    name = "étage.pgm".encode("latin-1")
    file = save(YAML.encode().replace(b"map.pgm", name), name=os.fsdecode(name))
    assert load_map(file).data.tolist() == OCCUPANCY


@pytest.mark.parametrize(("old", "new"), [("0.65", "65"), ("0.196", "19.6"), ("0.196", "1")])
def test_thresholds_that_would_lose_every_wall_are_refused(save, old, new):
    with pytest.raises(ValueError, match=rf"_thresh {new}\b.*no pixel would be a wall"):
        load_map(save(YAML.replace(old, new)))


def test_thresholds_out_of_order_give_a_warning_and_lose_no_wall(save):
    with pytest.warns(UserWarning, match="should rise in that order"):
        assert row_of(save, [0, 254], YAML.replace("0.196", "0.9")) == [100, 0]


def test_the_first_of_two_equal_keys_counts(save):
    with pytest.warns(UserWarning, match="resolution is given twice"):
        assert load_map(save(YAML + "resolution: 0.1\n")).resolution == 0.05


def test_paths_may_be_absolute_or_start_at_home(save, monkeypatch):
    file = save()
    file.write_text(YAML.replace("map.pgm", str(file.parent / "map.pgm")), encoding="utf-8")
    monkeypatch.setenv("HOME", str(file.parent))
    assert load_map("~/floor.yaml").data.tolist() == OCCUPANCY


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("0.05", "0,05", "resolution.*comma"),
        ("0.196", "0,196", "free_thresh.*comma"),
        ("-1.5, 2.0", "-1,5, 2,0", "origin.*comma"),
        *[("0.05", bad, "resolution") for bad in ("0", "-1", ".nan", "1e999", "5 cm", "", "[1]")],
        ("0.25]", "-nan]", "origin yaw"),
        (", 0.25]", "]", "origin"),
        ("[-1.5, 2.0, 0.25]", "0 0 0", "origin"),
        ("0.65", "nan", "occupied_thresh"),
        ("negate: 0", "negate: maybe", "negate"),
        ("negate: 0", "negate: 0\nmode: binary", "mode.*trinary"),
        ("map.pgm", "", "image"),
        ("0.25]", "0.25", "YAML at line 3"),
        (YAML, "", "keys"),
        *[(line, "", f"missing key: {line.split(':')[0]}") for line in YAML.splitlines()],
    ],
)
def test_a_bad_field_is_named(save, old, new, named):
    with pytest.raises(ValueError, match=rf"^[^\n]*floor\.yaml: [^\n]*{named}[^\n]*$"):
        load_map(save(YAML.replace(old, new)))


@pytest.mark.parametrize("kind", ["PPM", "PNG", "BMP"])
@pytest.mark.parametrize("kept", [0, 5, 40, 2000])
def test_a_truncated_image_is_named(save, kind, kept):
    whole = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (60, 60), np.uint8)).save(whole, kind)
    assert "image /map.pgm" in refusal(save(image=whole.getvalue()[:kept]))


def test_an_image_given_for_the_yaml_is_explained(save):
    assert "give the map's YAML" in refusal(save().with_name("map.pgm"))


def test_missing_files_are_os_errors(save):
    file = save()
    file.with_name("map.pgm").unlink()
    with pytest.raises(FileNotFoundError, match=r"floor\.yaml: image: .*map\.pgm"):
        load_map(file)
    with pytest.raises(FileNotFoundError, match="other"):
        load_map(file.with_name("other.yaml"))


def test_our_size_limit_takes_the_place_of_pillows(save, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1)
    assert load_map(save()).data.tolist() == OCCUPANCY
    assert Image.MAX_IMAGE_PIXELS == 1


@pytest.mark.parametrize(
    "text", [MOVING_AI, "\ufeff" + MOVING_AI.replace("\n", " \r\n"), MOVING_AI.strip()]
)
def test_a_moving_ai_map_has_metre_cells_and_its_first_line_as_row_zero(tmp_path, text):
    file = tmp_path / "room.map"
    file.write_bytes(text.encode())
    grid = load_map(file)
    assert grid.data.tolist() == [[0, 0, 0, 100], [100, 100, 100, 0]]
    assert (grid.resolution, grid.origin) == (1, (0, 0, 0))


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("height 2", "height 3", "height is 3"),
        ("height 2", "height 1", "height is 1"),
        ("OTW.", "OTW", "row 1 has 3 cells"),
        ("OTW.", "OT*.", "'*'"),
        ("width 4\n", "", "header"),
    ],
)
def test_a_bad_moving_ai_map_is_explained(tmp_path, old, new, named):
    file = tmp_path / "room.map"
    file.write_text(MOVING_AI.replace(old, new))
    assert named in refusal(file)


def test_true_is_a_wall_in_a_boolean_array():
    assert Grid(np.array([[True, False]]), 0.05).data.tolist() == [[100, 0]]
