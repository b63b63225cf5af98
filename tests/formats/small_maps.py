"""Builders of small TMX maps for the import tests."""

from level_files import make_tmx, make_tmx_layer, make_tmx_object, make_tmx_object_layer


def format_properties(**values):
    pairs = (f'<property name="{name}" value="{value}"/>' for name, value in values.items())
    return f"<properties>{''.join(pairs)}</properties>"


def make_small_map(
    *elements, tileset="", size='tilewidth="16" tileheight="16"', cells=(), name="Ground"
):
    """Return an 8×6 TMX map with a floor, a start, an exit and an optional tile layer `cells`."""
    endpoints = make_tmx_object(0, 4, 'type="player"'), make_tmx_object(7, 4, 'type="exit"')
    floor = '<object type="solid" x="0" y="80" width="128" height="16"/>'
    body = f'<tileset firstgid="1" name="t" {size}>{tileset}</tileset>'
    body += make_tmx_layer(name, [*["." * 8] * (5 - len(cells)), *cells, "." * 8]) if cells else ""
    return make_tmx(body + make_tmx_object_layer("Things", floor, *endpoints, *elements), 8, 6)
