"""The right-facing sprites of fallers, flyers, chasers, turrets, shots and saws.

Enemies that can be stomped are magenta, and the others are red.
"""

from platformer_env.render.palette import PixelArt
from platformer_env.world.tiles import Tile

ENEMY_ART = {
    Tile.FALLER_RIGHT: PixelArt(
        """
        .....kkkkkk..... ................
        ...kkqqqqqqkk... .....kkkkkk.....
        ..kqqWWqqqqqqk.. ...kkqqqqqqkk...
        .kqqWqqqqqqqqqk. ..kqqWWqqqqqqk..
        .kqqqqqqqqqqqqk. .kqqWqqqqqqqqqk.
        kqqqqqqWWkqWWkqk .kqqqqqqqqqqqqk.
        kqqqqqqWkkqWkkqk kqqqqqqWWkqWWkqk
        kPqqqqqWWWqWWWqk kqqqqqqWkkqWkkqk
        kPqqqqqqqqqqqqqk kPqqqqqWWWqWWWqk
        kPPqqqqqqkkkqqPk kPqqqqqqqqqqqqqk
        kPPPqqqqqkkkqPPk kPPqqqqqqkkkqqPk
        .kPPPPPqqqqPPPk. kPPPPqqqqqqqPPPk
        .kpPPPPPPPPPPpk. .kpPPPPPPPPPPpk.
        ..kkppppppppkk.. ..kkppppppppkk..
        ..kppkkkkkkppk.. ....kppkkppk....
        ..kkkk....kkkk.. ....kkkkkkkk....
        """,
        """
        .qq. .qq.
        qqWk qqWk
        qqqq qqqq
        P..P .PP.
        """,
    ),
    Tile.FLYER_RIGHT: PixelArt(
        """
        kk............kk ................
        kpk..........kpk ................
        kPpk........kpPk ................
        kPPpk.k..k.kpPPk ......k..k......
        kPPPpkPkkPkpPPPk .....kPkkPk.....
        .kPPpkPPPPkpPPk. .....kPPPPk.....
        .kPPkqPPPPPkPPk. ..kkkqPPPPPkkk..
        ..kkqPWkPWkPkk.. .kppqPWkPWkPppk.
        ...kPPWkPWkPk... kpPkPPWkPWkPkPpk
        ...kPPPPPPPPk... kPPkPPPPPPPPkPPk
        ...kpPPkWkWPk... kPPkpPPkWkWPkPPk
        ....kpPPPPpk.... kPPPkpPPPPpkPPPk
        .....kppppk..... kPPk.kppppk.kPPk
        ......kkkk...... kPk...kkkk...kPk
        ................ kPk..........kPk
        ................ kk............kk
        """,
        """
        p..p ....
        PPWk PPWk
        .PP. pPPp
        .... p..p
        """,
    ),
    Tile.CHASER_RIGHT: PixelArt(
        """
        ...k...k...k.... ...k...k...k....
        ..kqk.kqk.kqk... ..kqk.kqk.kqk...
        ..kqPkqPPkqPk... ..kqPkqPPkqPk...
        .kpppppppppppk.. .kpppppppppppk..
        kpPpppppkkpppkk. kpPpppppkkpppkk.
        kpPppppppkkpkkpk kpPppppppkkpkkpk
        kppppppppWRpWRpk kppppppppWRpWRpk
        kppppppppWRpWRpk kppppppppWRpWRpk
        kppppppppppppppk kppppppppppppppk
        kppppkkkkkkkkkkk kppppppppppppppk
        kppppkWkWkWkWkWk kppppkkkkkkkkkkk
        kppppkkkkkkkkkk. kppppkWkWkWkWkWk
        kpppppkWkWkWkWk. kpppppkkkkkkkkk.
        .kkpppppppppppk. .kkpppppppppppk.
        .kPPkkkkkkkPPk.. ...kkPPkkPPkkk..
        .kkkk.....kkkk.. ....kkkkkkkk....
        """,
        """
        P.P. P.P.
        ppWR ppWR
        pppp pppp
        p..p .pp.
        """,
    ),
    Tile.TURRET_RIGHT: PixelArt(
        """
        kkkkkkkkkkkkkkkk
        kSSSSSSSSSSSkRRk
        kSsssssssssskWRk
        kSsKKKKKKKKKkRRk
        kSsKSSSSSSSSkRrk
        kSsKssssssssKkkk
        kSsKsssRRsssKkkk
        kSsKssRWRrssKkkk
        kSsKssRRrrssKkkk
        kSsKsssrrsssKkkk
        kSsKssssssssKkkk
        kSsKKKKKKKKKkRrk
        kSsssssssssskRrk
        kSsssssssssskrrk
        ksKKKKKKKKKKkrrk
        kkkkkkkkkkkkkkkk
        """,
        """
        KKKR
        KSSk
        KSSk
        KKKR
        """,
    ),
    Tile.SHOT_RIGHT: PixelArt(
        """
        ......kkkkk..... ......kkkkk.....
        ....kkRRRRRkk... ....kkRRRRRkk...
        .o.kRRRRRWWRRk.. ...kRRRRRWWRRk..
        ..kRRRRRRRWWRRk. o.kRRRRRRRWWRRk.
        .okRRRRRRRRWRRk. ..kRRRRRRRRWRRk.
        okrRRRRRRRRRRRRk .krRRRRRRRRRRRRk
        ykrRRRRRRRRRRRRk okrRRRRRRRRRRRRk
        okrRRRRRRRRRRRRk ykrRRRRRRRRRRRRk
        ykrrRRRRRRRRRRRk okrrRRRRRRRRRRRk
        okrrRRRRRRRRRRRk .krrRRRRRRRRRRRk
        .okrrrRRRRRRRrk. ..krrrRRRRRRRrk.
        ..krrrrrrrrrrrk. o.krrrrrrrrrrrk.
        .o.krrrrrrrrrk.. ...krrrrrrrrrk..
        ....kkrrrrrkk... ....kkrrrrrkk...
        ......kkkkk..... ......kkkkk.....
        """,
        """
        .RR.
        oRRR
        oRRR
        .rr.
        """,
    ),
    Tile.SAW_RIGHT: PixelArt(
        """
        .......rr....... ....rr....rr....
        ..rr..rRRr..rr.. ....rRr..rRr....
        .rRRrrRRRRrrRRr. ....rRRrrRRr....
        .rRRRwwwwwwRRRr. ...rRwwwwwwRr...
        ..rRwWWwwwwwRr.. rrrRwwwwwWWwRrrr
        ..rwWwwSSwwwwr.. rRRwwwwSSwwWwRRr
        .rRwWwSkkSwwwRr. .rRwwwSkkSwWwRr.
        rRRwwSkRRkSwwRRr ..rwwSkRRkSwwr..
        rRRwwSkRRkSwwRRr ..rwwSkRRkSwwr..
        .rRwwwSkkSwSwRr. .rRwSwSkkSwwwRr.
        ..rwwwwSSwwSwr.. rRRwSwwSSwwwwRRr
        ..rRwwwwwSSwRr.. rrrRwSSwwwwwRrrr
        .rRRRwwwwwwRRRr. ...rRwwwwwwRr...
        .rRRrrRRRRrrRRr. ....rRRrrRRr....
        ..rr..rRRr..rr.. ....rRr..rRr....
        .......rr....... ....rr....rr....
        """,
        """
        R.RR RR.R
        RwwR .wwR
        RwwR Rww.
        RR.R R.RR
        """,
    ),
}
