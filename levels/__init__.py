"""The bundled levels."""
