"""Importer of Tiled maps. The entry point is `maps.py`."""
