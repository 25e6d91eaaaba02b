"""Zones and stations, written as GeoJSON."""

import json

from astar_planner import load_zones
from support.lanes import save_ring


def rectangle(left, low, right, high):
    return [[left, low], [right, low], [right, high], [left, high], [left, low]]


def zone(*rings, id=100, **metadata):
    geometry = {"type": "Polygon", "coordinates": list(rings)}
    return {"type": "Feature", "properties": {"id": id, "metadata": metadata}, "geometry": geometry}


def zones_in(folder, *features):
    (file := folder / "zones.geojson").write_text(json.dumps({"features": features}))
    return load_zones(file)


def save_site(file, *zones):
    """The ring, with the stations `dock` and `Bay 7` on it, and some zones in the same file."""
    document = json.loads(save_ring(file).read_text())
    document["features"][0]["properties"]["metadata"] = {"name": "dock", "yaw": 0.5}
    document["features"][5]["properties"]["metadata"] = {"name": "Bay 7"}
    document["features"] += zones
    file.write_text(json.dumps(document))
    return file
