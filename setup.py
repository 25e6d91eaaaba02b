"""Metadata for pip and colcon. It lives here because Ubuntu's setuptools cannot read [project]."""

from glob import glob

from setuptools import find_packages, setup

PACKAGE = "astar_planner"

# ROS 2 Kilted as wheels, for machines with no ROS. Never install them beside a system ROS.
ROS = [
    "ros-rclpy[fastrtps]==9.1.2",
    "ros-diagnostic-msgs==5.5.1",
    "ros-geometry-msgs==5.5.1",
    "ros-nav-msgs==5.5.1",
    "ros-sensor-msgs==5.5.1",
    "ros-std-srvs==5.5.1",
    "ros-visualization-msgs==5.5.1",
]
PLOT = ["matplotlib>=3.5.1"]
REPLAY = [*PLOT, "rosbags>=0.11.11,<0.12"]  # replay/bag.py extends its ROS 1 reader
MESH = ["contourpy>=1.1", "pythoncdt>=2.0.2", "shapely>=2"]  # outlines and triangles
ROADS = ["pymetis>=2025.2.2"]  # an extra, because it may need a compiler on Arm
PEERS = ["edt", "pyastar2d", "routingkit-cch", "w9-pathfinding"]
REFERENCES = ["scipy>=1.8.0", "shapely>=2"]  # what tests and benchmarks check results against

setup(
    name=PACKAGE,
    version="0.2.0",
    description="A fast A* global planner for ROS 2 whose paths provably clear every wall",
    license="Apache-2.0",
    python_requires=">=3.10",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={
        PACKAGE: ["py.typed"],
        f"{PACKAGE}.demo": ["data/*"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", glob("launch/*")),
        (f"share/{PACKAGE}/config", glob("config/*")),
        (f"share/{PACKAGE}/maps", glob(f"src/{PACKAGE}/demo/data/office.*")),
    ],
    # numpy and PyYAML may be as old as Ubuntu 22.04's, so that ROS keeps its own.
    install_requires=[
        # 0.58.0 fails beside numpy 1.21. base/jit_cache.py uses a private part of numba, so raise
        # the bound, here and in docs/install.md, once test_kernel_cache.py has passed on a release.
        "numba>=0.57.1,!=0.58.0,<0.69",
        "numpy>=1.21.5",
        "Pillow>=9.2.0",  # the first to read text PGMs
        "PyYAML>=5.4.1",
    ],
    extras_require={
        "ros": ROS,
        "plot": PLOT,
        "replay": REPLAY,
        "mesh": MESH,
        "roads": ROADS,
        "web": PLOT,
        "demo": ROS + PLOT,
        "test": [*REPLAY, *MESH, *ROADS, "networkx", "playwright", "pytest>=7", *REFERENCES],
        "bench": [*REPLAY, *MESH, *ROADS, *PEERS, *REFERENCES],
        "dev": ["mypy", "ruff", "types-PyYAML"],
    },
    entry_points={
        "console_scripts": [
            f"astar-planner = {PACKAGE}.cli.main:main",
            f"follower_node = {PACKAGE}.ros.follower_node:main",
            f"launch_tool = {PACKAGE}.ros.launch_tool:main",
            f"map_node = {PACKAGE}.ros.map_node:main",
            f"planner_node = {PACKAGE}.ros.planner_node:main",
            f"planner_server = {PACKAGE}.ros.planner_server:main",
            f"traffic_node = {PACKAGE}.ros.traffic_node:main",
        ],
    },
    zip_safe=False,
)
