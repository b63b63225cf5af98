"""The editor's tools, which convert mouse presses and drags on the map into edits."""

from platformer_env.editor import cell_masks, edits, room_edits
from platformer_env.editor.brushes import Brush, get_eraser
from platformer_env.editor.document import EditorDocument
from platformer_env.editor.room_edits import RoomCell
from platformer_env.helpers.errors import LevelError
from platformer_env.world.room import Mask
from platformer_env.world.room_objects import Cell


class EditorTool:
    """The base class of tools. `is_erasing` is true while the right mouse button is held."""

    name = ""
    hint = ""  # the user-facing instruction for the next click
    selection: RoomCell | None = None  # the cell that a previous click selected

    def __init__(self, document: EditorDocument) -> None:
        self.document = document

    def handle_press(self, cell: Cell, brush: Brush, is_erasing: bool) -> None:
        """Handle a mouse button press on `cell`."""
        self.anchor_cell = cell
        self.handle_drag(cell, cell, brush, is_erasing)

    def handle_drag(self, previous_cell: Cell, cell: Cell, brush: Brush, is_erasing: bool) -> None:
        """Handle a cursor movement from `previous_cell` to `cell` while a button is held."""

    def _paint_cells(self, mask: Mask, brush: Brush, is_erasing: bool) -> None:
        document = self.document
        if is_erasing:
            brush = get_eraser(brush)
        document.apply_change(edits.paint_cells(document.level, document.room_index, mask, brush))


class PencilTool(EditorTool):
    """A tool that paints every cell on the cursor's path."""

    name = "pencil"

    def handle_drag(self, previous_cell: Cell, cell: Cell, brush: Brush, is_erasing: bool) -> None:
        mask = cell_masks.make_line_mask(self.document.room, previous_cell, cell)
        self._paint_cells(mask, brush, is_erasing)


class RectangleTool(EditorTool):
    """A tool that paints the rectangle between `anchor_cell` and the cursor."""

    name = "rectangle"

    def handle_drag(self, previous_cell: Cell, cell: Cell, brush: Brush, is_erasing: bool) -> None:
        self.document.rollback_changes()
        mask = cell_masks.make_rectangle_mask(self.document.room, self.anchor_cell, cell)
        self._paint_cells(mask, brush, is_erasing)


class FillTool(EditorTool):
    """A tool that flood-fills the cells that match the clicked cell's tile and skin or scenery."""

    name = "fill"

    def handle_press(self, cell: Cell, brush: Brush, is_erasing: bool) -> None:
        room = self.document.room
        if cell_masks.is_in_bounds(room, cell):
            layers = room.tiles, room.skins if brush.scenery is None else room.scenery
            tile_mask, decor_mask = (layer == layer[cell[::-1]] for layer in layers)
            self._paint_cells(
                cell_masks.flood_fill(tile_mask & decor_mask, cell), brush, is_erasing
            )


class PathTool(EditorTool):
    """A tool that selects a lift, saw or flyer, and appends or removes stops of its track."""

    name = "path"

    @property
    def hint(self) -> str:  # type: ignore[override]
        if self.selection:
            return "Click each stop. A right click takes the last one back."
        return "Click a lift, a saw or a flyer."

    def handle_press(self, cell: Cell, brush: Brush, is_erasing: bool) -> None:
        document = self.document
        track_starts = document.room.find_track_starts()
        selected_cell = None
        if self.selection and self.selection.room_index == document.room_index:
            selected_cell = self.selection.cell
        if cell in track_starts and (
            selected_cell not in track_starts or track_starts[selected_cell] != track_starts[cell]
        ):
            track = room_edits.find_track(document.room, cell)
            self.selection = RoomCell(document.room_index, track.cell if track else cell)
        elif selected_cell is None or selected_cell not in track_starts:
            raise LevelError("only a lift, a saw or a flyer follows a path")
        else:
            track = room_edits.find_track(document.room, selected_cell)
            stops = track.stops if track else ()
            stops = stops[:-1] if is_erasing else (*stops, cell)
            document.apply_change(
                room_edits.set_motion_path(
                    document.level, document.room_index, selected_cell, stops
                )
            )


class LinkTool(EditorTool):
    """A tool that selects a door or exit, and sets or removes its link."""

    name = "link"

    @property
    def hint(self) -> str:  # type: ignore[override]
        if self.selection:
            return "Click where it leads. Tab shows the next room."
        return "Click a door or an exit. A right click makes it win the game."

    def handle_press(self, cell: Cell, brush: Brush, is_erasing: bool) -> None:
        document = self.document
        room = document.room
        clicked_cell = RoomCell(document.room_index, cell)
        door = self.selection
        self.selection = None
        if door and not is_erasing:
            if door.room_index >= len(document.level.rooms):
                raise LevelError("that door's room is gone")
            document.apply_change(room_edits.set_link(document.level, door, clicked_cell))
        elif not (cell_masks.is_in_bounds(room, cell) and room_edits.is_exit(room, cell)):
            raise LevelError("only a door or an exit has a link")
        elif is_erasing:
            document.apply_change(room_edits.set_link(document.level, clicked_cell, None))
        else:
            self.selection = clicked_cell


TOOL_CLASSES = PencilTool, RectangleTool, FillTool, PathTool, LinkTool
