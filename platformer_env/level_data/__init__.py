"""Levels packed into one byte array, with the lookup tables that the simulation reads."""
