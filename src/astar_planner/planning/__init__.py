"""From a costmap and two poses to a safe, smooth path."""
