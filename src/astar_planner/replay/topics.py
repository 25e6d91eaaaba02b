"""Which of a bag's topics are the planner's inputs. Types decide, and names settle a tie."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from astar_planner.navigation.settings import Configuration
from astar_planner.replay.bag import Bag, Topic

SENSORS = ("LaserScan", "PointCloud2")
# What other nodes make of the sensors' data, for people to look at.
DERIVED = re.compile(r"map(?![a-z])|voxel|particle|marked|clearing|matched|cost|collision")
NOT_THE_MAP = re.compile(r"cost|keepout|mask|filter")
GOAL_PERIOD = 5.0  # s; poses that come more often, on average, are the robot's own


@dataclass
class Topics:
    """The names of the topics to read. An empty one is not in the bag."""

    map: str = ""
    map_updates: str = ""
    tf: str = ""
    tf_static: str = ""
    odom: str = ""
    goals: str = ""
    keepout: list[str] = field(default_factory=list)
    costs: dict[str, str] = field(default_factory=dict)  # each topic's layer
    sensors: dict[str, str] = field(default_factory=dict)  # each topic's source

    @property
    def poses(self) -> set[str]:
        return {self.tf, self.tf_static, self.odom} - {""}

    @property
    def all(self) -> set[str]:
        grids = {self.map, self.map_updates, *self.keepout, *self.costs}
        return (self.poses | grids | {self.goals, *self.sensors}) - {""}


class TopicFinder:
    """With a `namespace`, other robots' topics are left out."""

    def __init__(self, bag: Bag, namespace: str = "") -> None:
        self._bag, self._seconds = bag, bag.end - bag.start
        prefix = f"{namespace.strip('/')}/".lstrip("/")
        own = [each for each in bag.topics if each.name.lstrip("/").startswith(prefix)]
        if prefix and not own:
            raise ValueError(f"{bag.path} has no topic in the namespace {namespace}")
        shared = [each for each in bag.topics if "/" not in each.name.lstrip("/")]
        self._prefix, self._topics = prefix, list(dict.fromkeys(own + shared))

    def find(self, has_map: bool, goals: str | None) -> Topics:
        """`goals` names their topic, or is empty for none. Raises ValueError for what is amiss."""
        found = Topics(
            tf=self._named("tf", "TFMessage", "tfMessage"),
            tf_static=self._named("tf_static", "TFMessage", "tfMessage"),
            odom=min(self._of_type("Odometry"), key=lambda name: (len(name), name), default=""),
            goals=self._goals()
            if goals is None
            else goals and self._given(goals, "PoseStamped", "Path"),
            keepout=[name for name in self._of_type("OccupancyGrid") if "keepout" in name],
        )
        if not has_map:
            found.map = self._map()
            found.map_updates = self._named(f"{found.map}_updates", "OccupancyGridUpdate")
        if not (found.tf or found.odom):
            raise ValueError(
                f"{self._bag.path} has no pose of the robot: record /tf and /tf_static, "
                "with the localiser running"
            )
        return found

    def configure(
        self, topics: Topics, given: Mapping[str, Any], scans: Sequence[str]
    ) -> Configuration:
        """The server's settings, with the sensors that `scans` or `given` name, or else all."""
        configured = Configuration.from_parameters(given)
        for layer in configured.site.cost_layers:
            topics.costs[self._given(layer, "OccupancyGrid")] = layer
        wanted = {name: each.topic or name for name, each in configured.sources.items()}
        known = {self._named(topic, *SENSORS): name for name, topic in wanted.items()}
        if scans:
            chosen = [self._given(topic, *SENSORS) for topic in scans]
        elif "observation_sources" in given or given.get("scan.topic"):
            if given.get("observation_sources") == "scan" and "" in known:
                chosen = self._sensors()  # the default, as copied from config/planner.yaml
            else:
                needed = [t for name, t in wanted.items() if not given.get(f"{name}.optional")]
                chosen = [self._given(topic, *SENSORS) for topic in needed] + [*filter(None, known)]
        else:
            chosen = self._sensors()

        parameters, types = dict(given), {each.name: each.type for each in self._topics}
        for topic in dict.fromkeys(chosen):
            name = known.get(topic) or re.sub(r"[^\w-]", "_", topic.strip("/"), flags=re.ASCII)
            # The settings of `scan` are meant for the lidar, whatever its topic.
            taken = {*topics.sensors.values(), *(known.get(each) for each in chosen)}
            if topic not in known and types[topic] == "LaserScan" and "scan" not in taken:
                name = "scan"
            topics.sensors[topic] = name
            parameters |= {f"{name}.topic": topic, f"{name}.data_type": types[topic]}
        parameters["observation_sources"] = " ".join(topics.sensors.values())
        found = Configuration.from_parameters(parameters)
        return replace(found, required=found.required & configured.required)

    def _of_type(self, *types: str) -> list[str]:
        return [each.name for each in self._topics if each.type in types]

    def _named(self, name: str, *types: str) -> str:
        """The topic that a node would mean by this name, if the bag has it."""
        name, names = name.strip("/"), self._of_type(*types)
        for whole in (self._prefix + name, name):
            if exact := [each for each in names if each.lstrip("/") == whole]:
                return exact[0]
        nested = [each for each in names if each.endswith(f"/{name}")]
        if len(nested) > 1:
            raise ValueError(f"{self._bag.path} has {', '.join(nested)}: choose with --namespace")
        return "".join(nested)

    def _given(self, name: str, *types: str) -> str:
        if topic := self._named(name, *types):
            return topic
        others = ", ".join(self._of_type(*types)) or "none"
        raise ValueError(
            f"{self._bag.path} has no {' or '.join(types)} on {name}: "
            f"record it, or pass another topic (it has {others})"
        )

    def _map(self) -> str:
        grids = [name for name in self._of_type("OccupancyGrid") if not NOT_THE_MAP.search(name)]
        if named := self._named("map", "OccupancyGrid"):
            return named
        if len(grids) == 1:
            return grids[0]
        has = f"several maps ({', '.join(grids)})" if grids else "no map"
        raise ValueError(f"{self._bag.path} has {has}: pass --map FILE, or record /map")

    def _goals(self) -> str:
        poses = [each for each in self._topics if each.type == "PoseStamped"]
        # A local planner's goals, such as Nav2's `lookahead_goal`, come many times a second.
        sparse = [each for each in poses if each.messages <= 1 + self._seconds / GOAL_PERIOD]
        named = [each for each in poses if re.search("(^|/)goal(_pose)?$", each.name)]

        def rank(topic: Topic) -> tuple[bool, str]:
            return "goal" not in topic.name, topic.name

        return min(named or sparse, key=rank).name if named or sparse else ""

    def _sensors(self) -> list[str]:
        names = [name for name in self._of_type(*SENSORS) if not DERIVED.search(name)]
        # A raw scan still holds the robot's own body.
        return [name for name in names if f"{name}_filtered" not in names]
