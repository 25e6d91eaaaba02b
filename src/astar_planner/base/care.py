"""How carefully an outline is driven. The follower steers by it, and travel times allow for it."""

APPROACH_GAIN = 1.0  # m/s for each metre still to go to a stop
TURN_GAIN = 2.0  # rad/s for each radian still to turn on the spot
CREEP = 0.03  # m/s at the end of a run
SUDDEN_TURN = 0.3  # of max_turn_rate; a larger jump, obeyed late, would swing the outline
LOOKAHEAD = 0.35  # m, by default
