"""The demo itself: a tour that ends in pictures, or a page that takes goals."""

import itertools
import math
from argparse import Namespace
from functools import partial
from pathlib import Path

from astar_planner.base.geometry import Pose
from astar_planner.demo.mission import Mission, TripLog
from astar_planner.demo.network import Network
from astar_planner.demo.pictures import save_animation, save_picture
from astar_planner.demo.places import Places
from astar_planner.demo.simulator import BuiltInSimulator, Simulator

TOUR_SPEED = 0.5  # m/s

say = partial(print, flush=True)


def show(places: Places, args: Namespace) -> int:
    """Run the `demo` command. Returns 1 if the robot missed a goal or touched something."""
    if args.web:
        _serve(places, args)
        return 0
    args.output.mkdir(parents=True, exist_ok=True)
    goals = places.tour(args.goals)
    with Network() as network:
        trips = _drive(mission := _start(network, places, args), goals)
    for each in mission.companions:
        say(f"Meanwhile {each.name} reached {each.arrivals} goals of its own.")
    _save(places, trips, args.output)
    return 0 if all(trip.reached and not trip.contacts for trip in trips) else 1


def _start(network: Network, places: Places, args: Namespace) -> Mission:
    simulator: Simulator
    others, stops = _fleet(places, args.robots)
    if args.gazebo:
        from astar_planner.demo.gazebo import GazeboSimulator

        say("Starting Gazebo.")
        simulator = GazeboSimulator(network, places.grid, places.start, gui=args.gui, others=others)
    else:
        simulator = built_in = BuiltInSimulator(
            network, places.grid, places.start, model=places.model, others=others
        )
        if not (args.web or others) and (
            person := places.person_across(places.start, places.tour(1)[0])
        ):
            built_in.add_person(person)
            say("Somebody walks across the first trip. The lidar is noisy, and the pose drifts.")
    say("Starting planner_node and follower_node, over ROS 2 on this machine only.")
    lanes = {"lanes_file": str(args.lanes.resolve())} if args.lanes else {}
    both = {} if args.web or args.gazebo else {"max_speed": TOUR_SPEED}
    if others:
        say(f"Also traffic_node, and the nodes of {len(others)} more robots. It reports on robot1.")
    mission = Mission(network, simulator, places, partial(say, "   "), lanes, both)
    for number, companion in enumerate(mission.companions, 1):
        # Against the direction of the tour, so that the robots meet.
        backwards = stops[:number][::-1] + stops[number:][::-1]
        companion.set_off(itertools.cycle(backwards))
    return mission


def _fleet(places: Places, robots: int) -> tuple[dict[str, Pose], list[Pose]]:
    """Where the other robots start, and the places between which they roam."""
    if robots == 1:
        return {}, []
    stops = [places.start]
    for stop in places.tour(2 * robots):
        if all(math.dist(stop[:2], each[:2]) > 2 * places.model.reach + 1 for each in stops):
            stops.append(stop)
    if len(stops) <= robots:
        raise ValueError(f"this map has no room for {robots} robots to roam: ask for fewer")
    return {f"robot{number + 1}": stops[number] for number in range(1, robots)}, stops


def _serve(places: Places, args: Namespace) -> None:
    from astar_planner.demo.web import Page

    with Network() as network:
        page = Page(_start(network, places, args), args.port)
        say(f"Open {page.url} and click on the map. Ctrl-C ends the demo.")
        page.serve()


def _drive(mission: Mission, goals: list[Pose]) -> list[TripLog]:
    trips = []
    for number, goal in enumerate(goals, 1):
        say(f"Goal {number} of {len(goals)}: x {goal[0]:.2f} m, y {goal[1]:.2f} m")
        trips.append(mission.drive_to(goal, drop_box=number % 2 == 1 and not mission.companions))
        say("   ", trips[-1])
    return trips


def _save(places: Places, trips: list[TripLog], folder: Path) -> None:
    picture, animation = folder / "demo.png", folder / "demo.gif"
    save_picture(places, trips, picture)
    save_animation(places, trips, animation)
    reached = sum(trip.reached for trip in trips)
    say(f"Reached {reached} of {len(trips)} goals. Saved {picture} and {animation}.")
