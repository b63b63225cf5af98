"""The scrolling and paging cameras that render one env for display."""

from platformer_env.render.palette import Pixels
from platformer_env.render.placement import compute_body_pixel_position
from platformer_env.render.region import Region, draw_region
from platformer_env.render.sheets import Sheets
from platformer_env.world.physics import Physics
from platformer_env.world.scene import FrameField, Scene
from platformer_env.world.tiles import TILE_UNITS, Tile

VIEW_WIDTH, VIEW_HEIGHT = 640, 480
# The scrolling camera keeps the body's bottom center within these screen coordinates.
DEAD_ZONE_X, DEAD_ZONE_Y = (200, 400), (160, 400)
# The paging camera's lengths are in pixels at PAGE_TILE_SIZE, and scale down for smaller tiles.
PAGE_TILE_SIZE = 32
PAGE_MARGIN = 30  # the distance from the body to a screen edge that starts a pan
PAGE_DISTANCE = 100
PAGE_SPEED = 2  # in pixels per tick


class View:
    """A stateful camera that follows the player in the mode that `Level.camera` selects.

    Args:
        sheets: Custom art, or None for the default art.

    Attributes:
        left: The x of the viewport's left edge, in world pixels.
        top: The y of the viewport's top edge, in world pixels.
        width: The frame width in pixels, initially 640.
        height: The frame height in pixels, initially 480.
    """

    def __init__(self, sheets: Sheets | None = None) -> None:
        self.sheets = sheets
        self.width, self.height = VIEW_WIDTH, VIEW_HEIGHT
        self.left = self.top = 0
        self._target_left = 0
        self._previous_scene: Scene | None = None

    @property
    def gliding(self) -> bool:
        """Whether the paging camera is panning toward a target position."""
        return self.left != self._target_left

    @property
    def region(self) -> Region:
        """The `Region` of the last frame, which converts between screen and tile coordinates."""
        physics = self._previous_scene.physics if self._previous_scene else Physics()
        return Region(self.left, self.top, self.width, self.height, physics.tile_size)

    def reset(self) -> None:
        """Discard the camera history, so that the next frame is centered on the player."""
        self._previous_scene = None

    def resize(self, width: int, height: int) -> None:
        """Set the frame size, and reset the camera if the size changed.

        Args:
            width: The frame width in pixels.
            height: The frame height in pixels.
        """
        if (width, height) != (self.width, self.height):
            self.width, self.height = width, height
            self.reset()

    def glide(self) -> None:
        """Advance the paging camera's pan by one tick, for use while the simulation is paused."""
        if self._previous_scene:
            self._advance_pan(self._previous_scene, 1)

    def frame(self, scene: Scene) -> Pixels:
        """Advance the camera by the ticks since the previous frame, and render `scene`.

        Args:
            scene: The state to render, at `scene.physics.tile_size` pixels per cell.

        Returns:
            A new `uint8[height, width, 3]` RGB array.

        Raises:
            ValueError: If `width` or `height` is outside 1 to 16,384.
        """
        self.update_camera(scene)
        return draw_region(scene, self.region, self.sheets)

    def update_camera(self, scene: Scene) -> None:
        """Move the camera to follow the body in `scene`, without rendering."""
        x, y = compute_body_pixel_position(scene)
        elapsed_ticks = self._compute_elapsed_ticks(scene)
        if elapsed_ticks is None:
            self._target_left = self.left = self._clamp_left(scene, x - self.width // 2)
            self.top = y - (self.height + round(scene.physics.body_height)) // 2
        if scene.level.camera == "page":
            self._update_paging(scene, x, elapsed_ticks or 0)
        else:
            self._scroll_horizontally(scene, x)
        # Paging is horizontal only, so both modes scroll vertically.
        self._scroll_vertically(scene, y)
        self._previous_scene = scene._replace(frame_fields=scene.frame_fields.copy())

    def _scroll_horizontally(self, scene: Scene, x: int) -> None:
        min_x, max_x = (bound * self.width // VIEW_WIDTH for bound in DEAD_ZONE_X)
        left = _clamp(self.left, x - max_x, x - min_x)
        self._target_left = self.left = self._clamp_left(scene, left)

    def _scroll_vertically(self, scene: Scene, y: int) -> None:
        physics = scene.physics
        body_height = round(physics.body_height)
        room_height = scene.room.height * physics.tile_size
        min_y, max_y = (bound * self.height // VIEW_HEIGHT for bound in DEAD_ZONE_Y)
        top = _clamp(self.top, y - max_y, y - _clamp(body_height, min_y, max_y))
        self.top = _clamp_to_room(top, room_height, self.height)
        if room_height < self.height and not physics.top_down:
            # Frame height in excess of VIEW_HEIGHT is added above the room, not below it.
            self.top = room_height + (max(VIEW_HEIGHT - room_height, 0) + 1) // 2 - self.height
        if physics.get_boundary_tile("above") is Tile.EMPTY:
            self.top = min(self.top, y - body_height)

    def _compute_elapsed_ticks(self, scene: Scene) -> int | None:
        """Return the tick count from the previous scene to `scene`, or None at a discontinuity.

        A discontinuity is a missing previous scene, a change of room or physics, or a displacement
        that is too large for the tick count.
        """
        previous, physics = self._previous_scene, scene.physics
        if previous is None or previous.room is not scene.room or previous.physics != physics:
            return None
        tick_count, dx, dy = (
            int(scene.frame_fields[field]) - int(previous.frame_fields[field])
            for field in (FrameField.TICK, FrameField.X, FrameField.Y)
        )
        max_distance = tick_count * physics.to_units(max(physics.run_speed, physics.walk_speed))
        is_reachable = abs(dx) <= 2 * max_distance and abs(dy) <= tick_count * TILE_UNITS
        return tick_count if is_reachable else None

    def _update_paging(self, scene: Scene, x: int, tick_count: int) -> None:
        self._advance_pan(scene, tick_count)
        half_width = round(scene.physics.body_width / 2)
        # The simulation does not pause for an agent, so the body can move faster than the pan.
        left = _clamp(self.left, x + half_width - self.width, x - half_width)
        left = self._clamp_left(scene, left)
        if left != self.left:
            self._target_left = self.left = left
        if not self.gliding:
            margin = half_width + _scale_page_length(PAGE_MARGIN, scene)
            distance = _scale_page_length(PAGE_DISTANCE, scene)
            target_left = self.left
            if x + margin >= self.left + self.width:
                target_left += distance
            if x - margin <= self.left:
                target_left -= distance
            self._target_left = self._clamp_left(scene, target_left)

    def _advance_pan(self, scene: Scene, tick_count: int) -> None:
        max_distance = tick_count * _scale_page_length(PAGE_SPEED, scene)
        self.left = _clamp(self._target_left, self.left - max_distance, self.left + max_distance)

    def _clamp_left(self, scene: Scene, left: int) -> int:
        return _clamp_to_room(left, scene.room.width * scene.physics.tile_size, self.width)


def _clamp(value: int, minimum: int, maximum: int) -> int:
    return min(max(value, minimum), maximum)


def _clamp_to_room(origin: int, room_length: int, view_length: int) -> int:
    """Clamp `origin` to the room along one axis, or center a room shorter than `view_length`."""
    if room_length < view_length:
        return (room_length - view_length) // 2
    return _clamp(origin, 0, room_length - view_length)


def _scale_page_length(length: int, scene: Scene) -> int:
    return max(1, round(length * min(scene.physics.tile_size / PAGE_TILE_SIZE, 1)))
