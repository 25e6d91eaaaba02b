"""Random robots and random trouble for the built-in simulation."""

import math

import numpy as np

from astar_planner.demo.localiser import Localiser
from astar_planner.demo.sensors import DepthCamera, Lidar
from astar_planner.demo.world import Box, Person

PALLET_HEIGHT = 0.14  # m
KEEP_OFF = 1.2  # m between a robot and anything that is put down
WORST_HEADING = math.radians(6)
# What drivers write where nothing came back. The last is a Hokuyo's.
NO_RETURN = [math.inf, math.inf, math.nan, 0.0, 0.006]


def random_equipment(random):
    """Sensors, a localiser and the parameters that go with them."""
    quirks = {
        "noise": random.uniform(0.005, 0.02),
        "dropout": random.uniform(0, 0.03),
        "range_min": random.choice([0.05, 0.12, 0.3]),
        "range_max": random.choice([6.0, 12.0]),
        "rate": random.choice([5.5, 10.0, 15.0]),
        "delay": random.uniform(0, 0.06),
        "pitch": math.radians(random.choice([0, 0, 1, 3])),
        "sweeps": True,
        "tells_sweep": random.random() < 0.8,
        "unknown_pitch": (tilt := math.radians(random.choice([0, 0, -0.5, 0.5, 1]))),
        "strays": (strays := random.choice([0.0, 0.1, 0.3])),
    }
    if (code := random.choice(NO_RETURN)) != math.inf:
        quirks |= {"open_reading": code, "lost_reading": code}
    quirks = {name: np.asarray(value).item() for name, value in quirks.items()}
    parameters, kind = {}, random.integers(4)
    if kind == 0:
        half = {**quirks, "field_of_view": 3.4, "beams": 200}
        sensors = [Lidar(frame="front", **half), Lidar(frame="rear", yaw=math.pi, **half)]
    elif kind == 1:
        sensors = [Lidar(field_of_view=math.radians(270), position=(0.08, 0.0, 0.2), **quirks)]
    else:
        sensors = [Lidar(**quirks)]
    if kind == 3:
        habits = {"noise": 0.01, "rate": 5.0, "unknown_pitch": tilt, "strays": float(strays)}
        sensors.append(DepthCamera(position=(0.0, 0.0, 0.45), pitch=0.35, **habits))
        parameters = {"observation_sources": "scan camera", "camera.data_type": "PointCloud2"}
    wander = math.radians(random.uniform(0.5, 2))
    localiser = Localiser(
        drift=(random.uniform(0.02, 0.1), wander),
        heading_lapse=float(random.choice([0.0, WORST_HEADING - wander])),
        wheel_error=random.uniform(-0.01, 0.01),
        period=random.choice([0.1, 0.5, 1.0]),
        stamp_lag=random.choice([-0.5, 0.15, 3.0]),
        odometry_period=random.choice([0.05, 0.1]),
        odometry_delay=random.choice([0.0, 0.05]),
        echo_delay=random.choice([0.0, 0.03]),
    )
    return sensors, localiser, parameters


def steady_error(random):
    """A noisy lidar, and a pose that is 10 cm and 2 degrees off."""
    direction, turn = random.uniform(0, math.tau), math.radians(random.choice([-2, 2]))
    error = 0.1 * math.cos(direction), 0.1 * math.sin(direction), turn
    return [Lidar(noise=0.015, dropout=0.01, range_max=12.0, sweeps=True)], Localiser(error), {}


def place_obstacles(random, world, route, has_camera):
    """Boxes on the route, against a wall and on the goal, and people who cross it."""
    world.boxes.clear()
    world.people.clear()

    def somewhere():
        return route[random.integers(len(route))]

    def is_off_robots(x, y):
        return all(robot.gap_to(x, y) > KEEP_OFF for robot in world.robots)

    def to_the_sides(pose):
        angles = np.array([math.pi / 2, -math.pi / 2])
        room = np.minimum(world.ranges(tuple(pose), angles, 3.0), 3.0)
        return room, np.exp(1j * (pose[2] + angles))

    places = [somewhere()[:2]] * (random.random() < 0.4) + [route[-1, :2]] * (random.random() < 0.1)
    if random.random() < 0.3:
        room, sides = to_the_sides(pose := somewhere())
        on_wall = complex(*pose[:2]) + (room * sides)[room.argmin()]
        places.append((on_wall.real, on_wall.imag))
    for x, y in places:
        height = PALLET_HEIGHT if has_camera and random.random() < 0.5 else 0.6
        if is_off_robots(x, y):
            world.boxes.append(Box(float(x), float(y), random.uniform(0.25, 0.7), height))
    for _ in range(random.choice([0, 1, 1, 2])):
        room, sides = to_the_sides(pose := somewhere())
        ends = complex(*pose[:2]) + np.maximum(room - 0.25, 0) * sides
        stops = [(float(end.real), float(end.imag)) for end in ends]
        if room.sum() > 1.5 and is_off_robots(*stops[1]):
            pace = {"speed": random.uniform(0.5, 1.4), "pause": random.uniform(1, 6)}
            world.people.append(Person(*stops[1], stops=stops, makes_way=False, **pace))


def schedule_faults(random, equipment, now, duration):
    """`(time, part, field, value)` in order: a sensor dies for a while, and the pose jumps."""
    changes = []

    def for_a_while(part, field, value, seconds):
        start = now + random.uniform(0, duration)
        changes.append((start, part, field, value))
        changes.append((start + seconds, part, field, getattr(part, field)))

    if random.random() < 0.2:
        sensor = equipment.sensors[random.integers(len(equipment.sensors))]
        for_a_while(sensor, "health", random.choice(["silent", "blind"]), random.uniform(1, 8))
    if random.random() < 0.2:
        x, y = random.uniform(-0.4, 0.4, 2)
        jump = x, y, random.uniform(-0.1, 0.1)
        for_a_while(equipment.localiser, "error", jump, random.uniform(0.5, 4))
    return sorted(changes, key=lambda change: change[0])
