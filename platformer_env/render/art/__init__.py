"""The built-in pixel art."""
