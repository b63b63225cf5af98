"""The background art. Its low contrast distinguishes it from solid tiles."""

from platformer_env.render.palette import PixelArt
from platformer_env.world.decor import Scenery

BACKGROUND_ART = PixelArt("0")
FLOOR_ART = PixelArt(
    """
    07
    70
    """
)

SCENERY_ART = {
    Scenery.CLOUD: PixelArt(
        """
        ................ ................ ...WWWWWWWWWW... WWWWWWWWWWWWWWWW
        ................ .....WWWWWW..... ..WWWWWWWWWWWW.. WWWWWWWWWWWWWWWW
        ................ ...WWWWWWWWWW... .WWWWWWWWWWWWWW. WWWWWWWWWWWWWWWW
        .......WWWW..... W.WWWWWWWWWWWW.W .WWWWWWWWWWWWWW. WWWWWWWWWWWWWWWW
        .....WWWWWWWW... WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW
        ....WWWWWWWWWW.. WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW
        ..WWWWWWWWWWWW.. WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW
        .WWWWWWWWWWWWWW. WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW
        WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW
        WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW
        WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW
        wWWWWWWWWWWWWWWw WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW WWWWWWWWWWWWWWWW
        .wwWWWwwWWWWwww. wwWWWWWwwwWWWWww .WWWWWWWWWWWWWW. WWWWWWWWWWWWWWWW
        ...wwwwwwwwww... wwwwwwwwwwwwwwww .WWWWWWWWWWWWWW. WWWWWWWWWWWWWWWW
        ................ ................ ..WWWWWWWWWWWW.. WWWWWWWWWWWWWWWW
        ................ ................ ...WWWWWWWWWW... WWWWWWWWWWWWWWWW
        """
    ),
    Scenery.BACK_WALL: PixelArt(
        """
        9999999899999998
        9999999899999998
        9999999899999998
        8888888888888888
        9998999999989999
        9998999999989999
        9998999999989999
        8888888888888888
        9999999899999998
        9999999899999998
        9999999899999998
        8888888888888888
        9998999999989999
        9998999999989999
        9998999999989999
        8888888888888888
        """,
        "9",
    ),
    Scenery.BUSH: PixelArt(
        """
        ................ ................
        ................ ................
        ................ ................
        ................ ................
        ................ ................
        ................ ......vvvv......
        .......vvvv..... ....vvuuuuvv....
        .....vvuuuuvv... ...vuuuuuuuVv...
        ....vuuuuuuVVv.. v..vuuVuuVVVv..v
        ..vvvuuVuVVVVv.. uvvuuVVVVVVVVvvu
        .vuuuVVVVVVVvvv. uuVVVVVVVvVVVVuu
        .vuuVVVVvVVVVVv. VVVVVvVVVVVVVVVV
        vVVVVVVVVVVVVVVv VVVVVVVVVVVvVVVV
        vVVvVVVVVVVvVVVv VVvVVVVvVVVVVVVV
        vVVVVVvVVVVVVVVv VVVVVVVVVVVVVVvV
        .vvvvvvvvvvvvvv. vvvvvvvvvvvvvvvv
        """
    ),
    Scenery.FLOWERS: PixelArt(
        """
        ................
        ................
        ................
        ................
        ................
        ................
        ................
        ................
        ...W............
        ..WTW...........
        ...W.......W....
        ...v......WTW...
        ...v.v.....W....
        .v.vv..v...v..v.
        ..vv...v..vv.v..
        ...v..vv...vv...
        """
    ),
    Scenery.TRUNK: PixelArt(
        """
        .....ZzzzzZ.....
        .....ZzzzzZ.....
        .....ZzZzzZ.....
        .....ZzZzzZ.....
        .....ZzZzzZ.....
        .....ZzzzzZ.....
        .....ZzzzzZ.....
        .....ZzzzzZ.....
        .....ZzzzzZ.....
        .....ZzzzZZ.....
        .....ZzzzZZ.....
        .....ZzzzZZ.....
        .....ZzzzzZ.....
        .....ZzZzzZ.....
        .....ZzzzzZ.....
        .....ZzzzzZ.....
        """
    ),
    Scenery.LEAVES: PixelArt(
        """
        ......vvvv...... .....vvvvvv..... ..vVVVVVVVVVVv.. VVVVVVVVVVVVVVVV
        ....vvuuuuvv.... v..vvuuuuuuvv..v .vuVVVVVVVVVVVv. VVVVVVVVVVVVVVVV
        ...vuuuuuuuuv... uvvuuuuuuuuuuvvu .vuuVVVVVuuVVVv. VVuuVVVVVVVVVVVV
        ..vuuuuVuuuVVv.. uuuuuVVuuVVuuuuu vuuVVVVVuVVuVVVv VuVVuVVVVVVvVVvV
        .vuuuVVVVVVVVVv. uVVuVVVVVVVVuVVu vuVVVVVVVVVVVVVv VVVVVVVVVVVVvvVV
        .vuuVVVVVVVVVVv. VVVVVVVVVVVVVVVV vuVVvVVvVVVVVVVv VVVVVVVVVVVVVVVV
        vuuVVVVVVvVVvVVv VVVVVVVVVvVVvVVV vVVVVvvVVVVVVVVv VVVVVVVVVVVVVVVV
        vuVVVVVVVVvvVVVv VVVVVVVVVVvvVVVV vVVVVVVVVVVVVVVv VVVVVVVVVVVVVVVV
        vVVVVVVVVVVVVVVv VVVVVVVVVVVVVVVV vVVVVVVVVVVVVVVv VVVVVVVVVVVVVVVV
        vVVvVVvVVVVVVVVv VVVvVVvVVVVVVVVV vVVVVVVVVVVVVVVv VVVVVVVVVVuuVVVV
        vVVVvvVVVVVVVVVv VVVVvvVVVVVVVVVV vVVVVVVVVvVVvVVv VVVVVVVVVuVVuVVV
        .vVVVVVVVVVVVVv. VVVVVVVVVVVVVVVV vVVVVVVVVVvvVVVv VVVvVVvVVVVVVVVV
        .vvVVVVVVVVVVvv. VVVVVVVVVVVVVVVV vvVVVVVVVVVVVVvv VVVVvvVVVVVVVVVV
        ..vvvVVVVVVvvv.. vVVvvVVVVVVvvVVv .vVVVVVVVVVVVVv. VVVVVVVVVVVVVVVV
        ...vvvvvvvvvv... vvvvvvvvvvvvvvvv .vvVVVVVVVVVVvv. VVVVVVVVVVVVVVVV
        .....vvvvvv..... v..vvvvvvvvvv..v ..vVVVVVVVVVVv.. VVVVVVVVVVVVVVVV
        """
    ),
    Scenery.TORCH: PixelArt(
        """
        ................
        ......9999......
        ....999o9999....
        ...9999oo9999...
        ...999ooo9999...
        ..9999oTTo9999..
        ..999ooTWo9999..
        ..9999oWWo9999..
        ..9999ssss9999..
        ...9999Bb9999...
        ...9999Bb9999...
        ....999Bb999....
        ......9ss9......
        .......Bb.......
        ................
        ................
        """,
        """
        ....
        .t..
        .b..
        ....
        """,
    ),
    Scenery.PAVING: PixelArt(
        """
        8888888888888888
        8777777788777778
        8777777788777778
        8777777788777778
        8777777788777778
        8777777788777778
        8777777788888888
        8888888888777778
        8888888888777778
        8777778777777778
        8777778777777778
        8777778777777778
        8777778777777778
        8777778777777778
        8777778777777778
        8888888888888888
        """,
        "8",
    ),
}
