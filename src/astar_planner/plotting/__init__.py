"""Pictures of maps and plans, for the command line and the demo. Needs matplotlib."""
