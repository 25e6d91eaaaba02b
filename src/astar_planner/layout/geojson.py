"""Write lanes as the GeoJSON of Nav2's route server."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from astar_planner.layout.widen import Layout

FORMAT_VERSION = 1
MOST_IDS = 65_536  # Nav2's route messages hold an id in 16 bits
HEADER = {
    "type": "FeatureCollection",
    "name": "lanes",
    "generator": "astar-planner lanes",
    "format_version": FORMAT_VERSION,
    # As in Nav2's own graphs. With none, QGIS would take the metres for degrees.
    "crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}},
}


def as_geojson(layout: Layout, stations: Mapping[str, Sequence[float]]) -> str:
    """A feature a line, so that a change reads well in a diff."""
    if (count := len(layout.places) + len(layout.lanes)) > MOST_IDS:
        raise ValueError(
            f"the site needs {count:,} nodes and lanes, and Nav2 can tell {MOST_IDS:,} apart; "
            "crop the map, or remove its noise"
        )
    features = ",\n".join(json.dumps(each) for each in _features(layout, stations))
    return f'{json.dumps(HEADER)[:-1]}, "features": [\n{features}\n]}}\n'


def _features(layout: Layout, stations: Mapping[str, Sequence[float]]) -> Iterator[dict[str, Any]]:
    points = [[place.real, place.imag] for place in layout.places.tolist()]
    tags = {
        node: {"metadata": {"name": name, **({"yaw": place[2]} if len(place) > 2 else {})}}
        for node, (name, place) in zip(layout.stations, stations.items(), strict=True)
    }
    for node, point in enumerate(points):
        yield _feature({"id": node, **tags.get(node, {})}, "Point", point)
    for lane, (tail, head) in enumerate(layout.lanes.tolist(), len(points)):
        ends = {"id": lane, "startid": tail, "endid": head}
        yield _feature(ends, "MultiLineString", [[points[tail], points[head]]])


def _feature(properties: dict[str, Any], kind: str, coordinates: Any) -> dict[str, Any]:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}
