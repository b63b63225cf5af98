"""Importers for the maps of other editors and games. `record.py` describes the design."""
