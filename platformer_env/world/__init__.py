"""The data model: levels, tiles, physics and actions. This package has no compiled code."""
