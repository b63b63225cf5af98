"""The art for solid cells and for the border outside the map.

Autotiled art has four frames: isolated, connected horizontally, connected vertically, and both.
Each quadrant of a variant is copied from the frame that matches its two neighbors.
"""

from platformer_env.render.palette import PixelArt
from platformer_env.world.decor import Skin

SKIN_ART = {
    Skin.GROUND: PixelArt(
        """
        ..444444444444.. 4444444444444444 1322222222222211 2222222222222222
        .46666666666664. 6666666666666666 1322222222222211 2222222222222222
        4665655655565554 5655566555655565 1322332222222221 2223322222222222
        4555555555555554 5555555555555555 1222112222222221 2221122222222222
        4554555455545544 5545555455554555 1222222222222211 2222222222222222
        1441454144414411 4414554144541444 1322222222232211 2222222222232222
        1112141211121111 1121441211412111 1322222222222211 2222222222222222
        1322212222222211 2222112222122222 1322222222222211 2222222222222222
        1322222222222211 2222222222222222 1322222222222211 2222222222222222
        1322222223322221 2222222223322222 1222222223322221 2222222222222222
        1222322221122221 2232222221122222 1222222221122221 2222222233222222
        1222222222222211 2222222222222222 1322222222222211 2222222211222222
        1322222222222211 2222222222222222 1322122222222211 2212222222222222
        1122221222122111 2212222122221222 1322222222222211 2222222222222212
        .11111111111111. 1111111111111111 1322222222222221 2222222222222222
        ..111111111111.. 1111111111111111 1222222222222221 2222222222222222
        """,
        """
        5555 5555 2222 2222
        4444 4444 2222 2222
        2222 2222 2222 2222
        2222 2222 2222 2222
        """,
    ),
    Skin.BLOCK: PixelArt(
        """
        KKKKKKKKKKKKKKKK
        KwwwwwwwwwwwwwSK
        KwSSSSSSSSSSSSsK
        KwSsSSSSSSSSsSsK
        KwSSSSSSSSSSSSsK
        KwSSSSSSSSSSSSsK
        KwSSSSSSwSSSSSsK
        KwSSSSSwSSSSSSsK
        KwSSSSwSSSSSSSsK
        KwSSSSSSSwSSSSsK
        KwSSSSSSwSSSSSsK
        KwSSSSSSSSSSSSsK
        KwSsSSSSSSSSsSsK
        KwSSSSSSSSSSSSsK
        KSsssssssssssssK
        KKKKKKKKKKKKKKKK
        """,
        """
        SSSs
        SSSs
        SSSs
        ssss
        """,
    ),
    Skin.BRICK: PixelArt(
        """
        ttttttttttttttab
        taaaaaaaaaaaaaBb
        aaaaaaaaaBBaaaBb
        aaBaaaaaaaaaaaBb
        aaaaaaaaaaaaaaBb
        aaaaaaaaaaaaaaBb
        aBBBBBBBBBBBBBBb
        bbbbbbbbbbbbbbbb
        ttttttabtttttttt
        aaaaaaBbtaaaaaaa
        aaaaaaBbaaaaaaaa
        aBaaaaBbaaaBBaaa
        aaaaaaBbaaaaaaaa
        aaaaaaBbaaaaaaaa
        BBBBBBBbaBBBBBBB
        bbbbbbbbbbbbbbbb
        """,
        """
        aaaB
        BBBB
        aBaa
        BBBB
        """,
    ),
    Skin.CRATE: PixelArt(
        """
        bbbbbbbbbbbbbbbb
        bTTTTTTTTTTTTTtb
        bTbttttttttttbtb
        bTtbbbbbbbbbbttb
        bTtbBBBBBbTttttb
        bTtbBBBBbTttbTtb
        bTtbBBBbTttbbTtb
        bTtbBBbTttbBbTtb
        bTtbBbTttbBBbTtb
        bTtbbTttbBBBbTtb
        bTtbTttbBBBBbTtb
        bTttttbBBBBBbTtb
        bTtbbbbbbbbbbTtb
        bTbTTTTTTTTTTbtb
        bttttttttttttttb
        bbbbbbbbbbbbbbbb
        """,
        """
        tttB
        tbbB
        tbbB
        BBBB
        """,
    ),
    Skin.POST: PixelArt(
        """
        KKKKKKKKKKKKKKKK KKKKKKKKKKKKKKKK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KwwwwwwwwwwwwwSK wwwwwwwwwwwwwwww KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KwSSSSSSSSSSSSsK SSSSSSSSSSSSSSSS KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KSsssssssssssssK ssssssssssssssss KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KKKKKKKKKKKKKKKK KKKKKKKKKKKKKKKK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KsSsssSssssssssK KsSsssSssssssssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KKKKKKKKKKKKKKKK KKKKKKKKKKKKKKKK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KwwwwwwwwwwwwwSK wwwwwwwwwwwwwwww KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KSsssssssssssssK ssssssssssssssss KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        KKKKKKKKKKKKKKKK KKKKKKKKKKKKKKKK KSwSsSwSSsSSsssK KSwSsSwSSsSSsssK
        """,
        """
        sSSs
        sSSs
        sSSs
        sSSs
        """,
    ),
}

BORDER_ART = PixelArt(
    """
    sssssssssssssssk
    sKKKKKKKKKKKKKKk
    sKKKKKKKKKKKKKKk
    KKKKKKKKKKKKKKKk
    KKKKKKKKKKKKKKKk
    KKKKKKKKKKKKKKKk
    KKKKKKKKKKKKKKKk
    kkkkkkkkkkkkkkkk
    ssssssskssssssss
    KKKKKKKksKKKKKKK
    KKKKKKKksKKKKKKK
    KKKKKKKkKKKKKKKK
    KKKKKKKkKKKKKKKK
    KKKKKKKkKKKKKKKK
    KKKKKKKkKKKKKKKK
    kkkkkkkkkkkkkkkk
    """,
    "s",
)
PIT_ART = PixelArt("x")
