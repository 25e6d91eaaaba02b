"""Who goes first: how far a robot may be granted its route, and whom it waits for there."""

from astar_planner.traffic.member import Member, Passage
from astar_planner.traffic.messages import TOO_LONG, WIDE

ROOM = 2  # steps from a waiting place to the first that is in the other's way
STANDOFF = 5  # the same before a parked robot, which needs room to leave
JUNCTION = 10  # steps beyond its grant in which a robot looks for a place where it must wait
LOOKOUT = 100  # steps ahead in which a robot looks for parked and oncoming ones
ROUND_PARKED = "round parked"


def limit_for(me: Member, wanted: int, now: float) -> tuple[int, Member | None]:
    """The last step, up to `wanted`, that the order allows; and who bounds it, if anybody."""
    limit, bound = wanted + JUNCTION, None
    open_passages = []
    for passage in me.passages(wanted + LOOKOUT):
        mine, theirs = passage
        if mine.first > wanted + JUNCTION and not theirs.parks:
            continue
        if _goes_second(passage, now):
            if (stop := _waiting_place(passage, now)) < limit:
                limit, bound = stop, passage
        elif mine.first > me.granted and not passage.same_way:
            open_passages.append(passage)
    if bound is None:
        return wanted, None

    leader = bound.theirs.robot
    if (leader.waiting or not bound.same_way) and me not in leader.queue(now):
        # Keep junctions clear: enter no passage in which it would have to wait.
        for mine, theirs in sorted(open_passages, key=lambda each: -each.mine.first):
            if mine.first <= limit <= mine.last and not theirs.robot.stuck(now):
                limit = mine.first - ROOM
    return (wanted, None) if limit >= wanted else (max(limit, me.granted), leader)


def outranked_by(me: Member, now: float) -> list[Member]:
    """Those that were granted a passage just before `me` came to claim it, and are not yet in."""
    return [
        theirs.robot
        for mine, theirs in me.passages(me.place + LOOKOUT)
        if me.urgency > theirs.robot.urgency
        and theirs.robot.place < theirs.first
        and theirs.blocks(me)
        and not mine.blocks(theirs.robot)
        and _has_a_claim(Passage(theirs, mine), now)
    ]


def _goes_second(passage: Passage, now: float) -> bool:
    """Whoever is in a passage goes first. For an empty one, courtesy decides, or else who asks."""
    mine, theirs = passage
    me, other = mine.robot, theirs.robot
    if theirs.blocks(me):
        return True
    if mine.blocks(other) or not _has_a_claim(passage, now):
        return False
    # Courtesy must never close a ring of waits, nor keep a passage for a robot that cannot come.
    queue = other.queue(now)
    return me not in queue and not queue[-1].halted(now)


def _has_a_claim(passage: Passage, now: float) -> bool:
    mine, theirs = passage
    me, other = mine.robot, theirs.robot
    if me.report.aside or other.yields_to(me):
        return False
    if me.yields_to(other) or other.report.aside:
        return True
    parker, passer = (me, other) if mine.parks else (other, me)
    if mine.parks != theirs.parks and parker.lets_through(passer, now):
        attempt = other.errand.attempts.get((ROUND_PARKED, me.name, me.report.goal))
        has_another_way = attempt is not None and attempt.verdict == TOO_LONG
        return mine.parks and not has_another_way and theirs.first <= other.place + LOOKOUT
    if other.urgency <= me.urgency:
        return False
    clear = mine.first + JUNCTION if passage.same_way else mine.last
    asks = theirs.first <= other.place + other.report.reach + JUNCTION
    return asks or other.seconds_to(theirs.first) < me.seconds_to(clear)


def _waiting_place(passage: Passage, now: float) -> int:
    """Short of all that the other has yet to drive here. So a robot follows, but never meets."""
    mine, theirs = passage
    me, other = mine.robot, theirs.robot
    met = mine.first_to_meet(other.place)
    stop = me.last + JUNCTION if met is None else met - ROOM
    shut = mine.first_to_meet(other.last) if theirs.parks else None
    if shut is None or me in other.queue(now):
        return stop
    # The other will stay. In an aisle, wait outside, as it may have to come out this way.
    mouth = me.widths.rfind(WIDE, 0, shut + 1)
    return min(stop, (mouth if mouth >= me.granted else shut) - STANDOFF)
