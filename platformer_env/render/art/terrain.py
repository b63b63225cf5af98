"""The art for ladders, slopes, blocks, keys, locks and lifts."""

from platformer_env.render.art.solids import SKIN_ART
from platformer_env.render.palette import PixelArt
from platformer_env.world.decor import Skin
from platformer_env.world.tiles import KINDS, Tile, TileFlag, compute_slope_height

_KEY_ART = PixelArt(
    """
    ................
    ................
    ................
    ..kkkk..........
    .kWAAAk.........
    kWAkkAAkkkkkkkk.
    kAk..kAWWAAAAAAk
    kAk..kAAAAAAAADk
    kAAkkADkkkADkADk
    .kAADDk..kADkADk
    ..kkkk...kDDkkk.
    ..........kk....
    ................
    ................
    ................
    ................
    """,
    """
    kk..
    AAAA
    AAkA
    ....
    """,
)
_LOCK_ART = PixelArt(
    """
    kkkkkkkkkkkkkkkk
    kWWWWWWWWWWWWWAk
    kWAAAAAAAAAAAADk
    kWADAAAAAAAADADk
    kWAAAAkkkkAAAADk
    kWAAAkkkkkkAAADk
    kWAAAkkkkkkAAADk
    kWAAAAkkkkAAAADk
    kWAAAAAkkAAAAADk
    kWAAAAAkkAAAAADk
    kWAAAAkkkkAAAADk
    kWAAAAkkkkAAAADk
    kWADAAAAAAAADADk
    kWAAAAAAAAAAAADk
    kADDDDDDDDDDDDDk
    kkkkkkkkkkkkkkkk
    """,
    """
    AAAD
    AkkD
    AkAD
    DDDD
    """,
)
# The light and dark color codes of each key color.
_KEY_COLOR_CODES = {TileFlag.GOLD: "oa", TileFlag.SILVER: "wS", TileFlag.JADE: "lG"}


def _apply_key_color(art: PixelArt, flags: TileFlag) -> PixelArt:
    """Return `art` with the placeholders "A" and "D" replaced by the key color in `flags`."""
    [color_codes] = [codes for color_flag, codes in _KEY_COLOR_CODES.items() if color_flag in flags]
    return PixelArt(*(ascii_art.translate(str.maketrans("AD", color_codes)) for ascii_art in art))


def _build_slope_art(flags: TileFlag, ground_art: str) -> str:
    """Return the surface frame of `ground_art` with each column shifted down to the slope."""
    rows = [line.split()[1] for line in ground_art.strip().splitlines()]
    size = len(rows)
    y_offsets = [size - compute_slope_height(flags, column, size) for column in range(size)]
    return "\n".join(
        "".join(
            "." if y < y_offset else rows[min(y - y_offset, size - 3)][x]
            for x, y_offset in enumerate(y_offsets)
        )
        for y in range(size)
    )


TERRAIN_ART = {
    **{
        tile: PixelArt(*(_build_slope_art(spec.flags, art) for art in SKIN_ART[Skin.GROUND]))
        for tile, spec in KINDS.items()
        if spec.flags & TileFlag.SLOPE
    },
    **{
        tile: _apply_key_color(_KEY_ART if TileFlag.KEY in spec.flags else _LOCK_ART, spec.flags)
        for tile, spec in KINDS.items()
        if spec.flags & (TileFlag.KEY | TileFlag.LOCK)
    },
    Tile.LADDER: PixelArt(
        "\n".join(
            [".bTb........bTb.", ".bTbbbbbbbbbbTb.", ".bTTTTTTTTTTttb.", ".btbbbbbbbbbbtb."] * 4
        ),
        """
        BTTB
        B..B
        BTTB
        B..B
        """,
    ),
    Tile.PASSAGE: PixelArt(
        "\n".join([*["." * 16] * 3, *["...ee......ee..."] * 2, *["." * 16] * 3] * 2),
        """
        e...
        ..e.
        e...
        ..e.
        """,
    ),
    Tile.BREAKABLE: PixelArt(
        """
        bbbbbbbbbbbbbbbb
        bTTTTTTbTTTTTTtb
        bTtttttbttttttBb
        bTttttbtttttttBb
        bTtttttbttttbtBb
        bTttttttbttbttBb
        bbbtttttbbbtttBb
        bTtbbttbttttttBb
        bTtttbbtttttttBb
        bTttttbttttttbbb
        bTttttbtttbbbtBb
        bTtttbtbbbttttBb
        bTttbttttbttttBb
        bTttbtttttbtttBb
        btBBbBBBBBbBBBBb
        bbbbbbbbbbbbbbbb
        """,
        """
        TTbT
        TbTT
        TTbT
        bbbb
        """,
    ),
    Tile.COIN_BLOCK: PixelArt(
        """
        kkkkkkkkkkkkkkkk
        kWWWWWWWWWWWWWyk
        kWyyyyyyyyyyyyok
        kWyByybbbbyyByok
        kWyyybbyybbyyyok
        kWyyybbyybbyyyok
        kWyyyyyyybbyyyok
        kWyyyyyybbyyyyok
        kWyyyyybbyyyyyok
        kWyyyyybbyyyyyok
        kWyyyyyyyyyyyyok
        kWyyyyybbyyyyyok
        kWyByyybbyyyByok
        kWyyyyyyyyyyyyok
        kyoooooooooooook
        kkkkkkkkkkkkkkkk
        """,
        """
        bbbb
        byyb
        byyb
        bbbb
        """,
    ),
    Tile.LIFT_RIGHT: PixelArt(
        """
        kkkkkkkkkkkkkkkk
        WWWWWWWWWWWWWWWW
        oookkoookkoookko
        ooookkoookkoookk
        oookkoookkoookko
        ssssssssssssssss
        kkkkkkkkkkkkkkkk
        .....kSSSSk.....
        ......kkkk......
        """
        + "................\n" * 7,
        """
        WWoo
        kkkk
        ....
        ....
        """,
    ),
}
