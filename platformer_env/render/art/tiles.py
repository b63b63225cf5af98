"""The art for each `Tile`. A tile without art is drawn as a square of its `KINDS` color.

An entity has up to four animation frames. Directional tiles define only the right-facing variant.
"""

from platformer_env.render.art.enemies import ENEMY_ART
from platformer_env.render.art.terrain import TERRAIN_ART
from platformer_env.render.palette import PixelArt
from platformer_env.world.tiles import Tile

TILE_ART = {
    **TERRAIN_ART,
    **ENEMY_ART,
    # Frames: isolated, and connected horizontally.
    Tile.ONE_WAY: PixelArt(
        """
        .bbbbbbbbbbbbbb. bbbbbbbbbbbbbbbb
        bTTTTTTTTTTTTTTb TTTTTTTTTTTTTTTt
        btttttttttttttBb tttttBBttttttttB
        btbttttttttttbBb tbtttttttBBttbtB
        bBBBBBBBBBBBBBBb BBBBBBBBBBBBBBBB
        .bbbbbbbbbbbbbb. bbbbbbbbbbbbbbbb
        ..bBb......bBb.. ................
        ...b........b... ................
        ................ ................
        ................ ................
        ................ ................
        ................ ................
        ................ ................
        ................ ................
        ................ ................
        ................ ................
        """,
        """
        tttt
        B..B
        ....
        ....
        """,
    ),
    Tile.SPIKES: PixelArt(
        """
        ................
        ................
        ...rr......rr...
        ...Rr......Rr...
        ...Rr......Rr...
        ..rWRr....rWRr..
        ..rWRr....rWRr..
        ..rWRr....rWRr..
        .rWRRrr..rWRRrr.
        .rWRRRr..rWRRRr.
        .rRRRRr..rRRRRr.
        rRRRRRrrrRRRRRrr
        rRRRRRrrrRRRRRrr
        kkkkkkkkkkkkkkkk
        sSSSSSSssSSSSSSs
        KssssssKKssssssK
        """,
        """
        ....
        R.R.
        R.R.
        RrRr
        """,
    ),
    Tile.COIN: PixelArt(
        """
        ................ ................ ................ ................
        ................ ................ ................ ................
        ......BBBB...... .......BB....... .......BB....... .......BB.......
        ....BByyyyBB.... ......ByyB...... ......BWoB...... ......ByyB......
        ....ByWWyyyB.... .....ByWyoB..... ......BWoB...... .....BoWyyB.....
        ...ByWyyyyyoB... ....ByWyyyoB.... ......BWoB...... ....BoWyyyyB....
        ...ByWyWoyyoB... ....ByWyoyoB.... ......ByoB...... ....BoWyoyyB....
        ...ByyyWoyyoB... ....ByyyoyoB.... ......ByoB...... ....BoyyoyyB....
        ...ByyyWoyyoB... ....ByyyoyoB.... ......ByoB...... ....BoyyoyyB....
        ...ByyyWoyyoB... ....ByyyoyoB.... ......ByoB...... ....BoyyoyyB....
        ...ByyyyyyyoB... ....ByyyyyoB.... ......ByoB...... ....BoyyyyyB....
        ....ByyyyooB.... .....ByyooB..... ......ByoB...... .....BooyyB.....
        ....BBooooBB.... ......BooB...... ......BooB...... ......BooB......
        ......BBBB...... .......BB....... .......BB....... .......BB.......
        ................ ................ ................ ................
        ................ ................ ................ ................
        """,
        """
        oyo.
        yyy.
        oyo.
        ....
        """,
    ),
    # Must fit the "flag" mask in shapes.py.
    Tile.EXIT: PixelArt(
        """
        ....yo..........
        ....WsEEEEEEE...
        ....WseeeeeeeE..
        ....WseeWWeeeE..
        ....WseeWWeeEE..
        ....WseeeeeEE...
        ....WsEEEEEE....
        ....Ws..........
        ....Ws..........
        ....Ws..........
        ....Ws..........
        ....Ws..........
        ....Ws..........
        ....Ws..........
        ...KSsK.........
        ..KSSssK........
        """,
        """
        Eeee
        Eeee
        E...
        E...
        """,
    ),
    # The two-cell door is derived by repeating the middle row.
    Tile.DOOR: PixelArt(
        """
        ....kkkkkkkk....
        ..kkeeeeeeeekk..
        .keeEEEEEEEEeek.
        .keEkkkkkkkkEek.
        keEkBttBBttBkEek
        keEkBtBBBtBBkEek
        keEkkkkkkkkkkEek
        keEkBtBbBtBBkEek
        keEkBtBbBtBBkEek
        keEkBtBbBtyykEek
        keEkBtBbBtyokEek
        keEkBtBbBtBBkEek
        keEkkkkkkkkkkEek
        keEkBtBbBtBBkEek
        keEkBBBbBBBBkEek
        kSSwwwwwwwwwwSSk
        """,
        """
        eeee
        ekke
        ekke
        ekke
        """,
    ),
    # Must fit the "dome" mask in shapes.py.
    Tile.ENEMY_RIGHT: PixelArt(
        """
        ................ ................ ................ ................
        ................ ................ ................ ................
        ................ ................ ................ ................
        ................ ................ ................ ................
        ......kkkk...... ................ ......kkkk...... ................
        ....kkqqPPkk.... ......kkkk...... ....kkqqPPkk.... ......kkkk......
        ...kqqPPPPPPk... ....kkqqPPkk.... ...kqqPPPPPPk... ....kkqqPPkk....
        ..kqPPPkPPPPPk.. ..kkqqPPPPPPkk.. ..kqPPPkPPPPPk.. ..kkqqPPPPPPkk..
        .kPPPPPWkkPPkkk. .kPqPPPkPPPPPPk. .kPPPPPWkkPPkkk. .kPqPPPkPPPPPPk.
        .kPpPPPWWkPWWkk. .kPPPPPWkkPPkkk. .kPpPPPWWkPWWkk. .kPPPPPWkkPPkkk.
        kPPPPPPWWkPWWkPk kPPpPPPWWkPWWkPk kPPPPPPWWkPWWkPk kPPpPPPWWkPWWkPk
        kpPPpPPPPPPPPPPk kPPPPPPWWkPWWkPk kpPPpPPPPPPPPPPk kPPPPPPWWkPWWkPk
        kppPPPPPkWkkWkkk kpPPpPPPPPPPPPPk kppPPPPPkWkkWkkk kpPPpPPPPPPPPPPk
        kpppppppppppppk. kppppPPPkWkkWkkk kpppppppppppppk. kppppPPPkWkkWkkk
        .kkkkkkkkkkkkk.. .kkkkkkkkkkkkkk. .kkkkkkkkkkkkk.. .kkkkkkkkkkkkkk.
        .kqqk.....kqqk.. ...kqqk.kqqk.... ....kqqkkqqk.... ..kqqk...kqqk...
        """,
        """
        .PPP .PPP
        PPWk PPWk
        PPPP PPPP
        p.p. .p.p
        """,
    ),
    Tile.SPRING: PixelArt(
        """
        kkkkkkkkkkkkkkkk
        kTTTTTTTTTTTTTok
        kooooooooooooook
        kkkkkkkkkkkkkkkk
        ..kWWWWWWwwSk...
        ...kkkkkkkwwSk..
        ...kWWWWwwwSk...
        ..kWwSkkkkkk....
        ...kWWWWWwwSk...
        ....kkkkkkwwSk..
        ...kWWWWwwwSk...
        KKKKKKKKKKKKKKKK
        KwwwwwwwwwwwwwSK
        KwSsSSSSSSSSsSsK
        KSsssssssssssssK
        KKKKKKKKKKKKKKKK
        """,
        """
        oooo
        kWWk
        WkkW
        SSSS
        """,
    ),
}

# The sprite of a top-down enemy with the "box" shape.
CUBE_ART = PixelArt(
    """
    kkkkkkkkkkkkkkkk kkkkkkkkkkkkkkkk
    kqqqqqqqqqqqqqPk kqqqqqqqqqqqqqPk
    kqPPPPPPPPPPPPpk kqPPPPPPPPPPPPpk
    kqPPPPPPPPPPPPpk kqPPPPPPPPPPPPpk
    kqppPPkkPPPPPkpk kqPppPkkPPPPPkpk
    kqPPPPWkkPPkkkpk kqPPPPWkkPPkkkpk
    kqPPPPWWkPPWWkpk kqPPPPWWkPPWWkpk
    kqPppPWWkPPWWkpk kqppPPWWkPPWWkpk
    kqPPPPWWWPPWWWpk kqPPPPWWWPPWWWpk
    kqPPPPPPPPPPPPpk kqPPPPPPPPPPPPpk
    kqppPPPkkkkkkkpk kqPppPPPPPPPPPpk
    kqPPPPPkWkWkWkpk kqPPPPPkWkWkWkpk
    kqPPPPPkkkkkkkpk kqPPPPPkkkkkkkpk
    kqPPPPPPPPPPPPpk kqPPPPPPPPPPPPpk
    kPpppppppppppppk kPpppppppppppppk
    kkkkkkkkkkkkkkkk kkkkkkkkkkkkkkkk
    """,
    """
    ppppppp
    pPPPPPP
    pPPPWWk
    pPPPWWk
    pPPPPPP
    pPPPkkk
    ppppppp
    """,
)
