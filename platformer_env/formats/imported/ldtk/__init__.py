"""Importer of LDtk projects."""
