"""Input past a limit is refused before memory or time is spent on it."""

import os
import struct
import subprocess
import sys
import zlib

import pytest

# Room for Python, numpy and Pillow, but for none of the maps below. Processor time does not
# stretch on a busy machine as wall time does.
CAPPED_COMMAND = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from astar_planner.cli.main import main
sys.exit(main())
"""


def refusal(file, *options):
    trip = ["--start", "1", "1", "--goal", "2", "1"]
    done = subprocess.run(
        [sys.executable, "-c", CAPPED_COMMAND, "plan", file, *trip, *options],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread reserves memory
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


def png_header(width, height):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0), b"IDAT"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize(("width", "height"), [(32_768, 1), (16_001, 16_000), (10**9, 10**9)])
@pytest.mark.slow
def test_a_map_past_the_size_limits(room, width, height):
    for header in (png_header(width, height), f"P5 {width} {height} 255\n".encode()):
        room.with_suffix(".pgm").write_bytes(header)
        assert f"too large: {width} x {height}" in refusal(room)

    room.with_suffix(".map").write_text(f"type octile\nheight {height}\nwidth {width}\nmap\n.\n")
    assert f"too large: {width} x {height}" in refusal(room.with_suffix(".map"))


def test_a_yaml_of_a_gigabyte(room):
    os.truncate(room, 1 << 30)  # sparse, so it takes no disk
    assert "64 KiB" in refusal(room)


def test_a_yaml_whose_aliases_unfold_without_end(room):
    aliases = [f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}, *k{n}]\n" for n in range(50)]
    room.write_text("k0: &k0 x\n" + "".join(aliases) + room.read_text().replace("0.05", "*k50"))
    assert "resolution" in refusal(room)


def test_a_yaml_nested_without_end(room):
    room.write_text("[" * 60_000)
    assert "nested too deeply" in refusal(room)


@pytest.mark.parametrize("name", ["robot_radius", "inflation_radius", "tolerance"])
def test_a_radius_past_its_limit(room, name):
    assert f"{name} must be at most" in refusal(room, f"--{name}", "1e9")
