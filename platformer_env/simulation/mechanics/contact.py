"""Collisions of the body with exits, hazards, enemies, coins and keys."""

from platformer_env.compiler.language import (
    Variable,
    Varying,
    run_adaptive_branch,
    varying_range,
    when,
    when_scalarized,
    where,
)
from platformer_env.level_data.entities import STATEFUL_ENTITY_FLAGS
from platformer_env.level_data.layout import LINK_BYTES, EntityListKind, LinkRecord
from platformer_env.simulation import entities, entity_state, episode, terrain
from platformer_env.simulation.buffers import ENEMY_OVERLAPS, EXIT_OVERLAPS, LEVEL_DATA
from platformer_env.simulation.state import Cause, EnvState
from platformer_env.world.tiles import (
    DOOR_TOLERANCE,
    EXIT_FLAGS,
    PICKUP_FLAGS,
    TILE_UNITS,
    TileFlag,
)

# The hitbox of spikes is smaller than their cell by these lengths.
_SPIKES_SIDE_INSET = TILE_UNITS // 8
_SPIKES_TOP_INSET = TILE_UNITS * 3 // 8
# The nonzero values of `EnvState.exit_suppressed`.
_SUPPRESSED_BY_LINK = 1
_SUPPRESSED_BY_PASSAGE = 2


def end_episode(state: EnvState, condition: Varying, cause: Cause) -> None:
    """Set `state.cause` to `cause` where `condition` holds and the episode has not ended."""
    state.cause = where(condition & (state.cause == Cause.NONE), cause, state.cause)


def resolve_hazard_collisions(state: EnvState, swept_cells: terrain.CellFlags) -> None:
    """End the episode with `Cause.HAZARD` if the body overlaps a hazard's hitbox."""
    if not state.has_tile_flags(TileFlag.HAZARD):
        return
    with when_scalarized(swept_cells.has_flags(TileFlag.HAZARD)):
        left, top, right, bottom = terrain.get_body_box(state, state.x, state.y)
        inset_box = terrain.Box(
            left + _SPIKES_SIDE_INSET, top, right - _SPIKES_SIDE_INSET, bottom - _SPIKES_TOP_INSET
        )
        is_colliding = terrain.read_box_flags(state, inset_box).has_flags(TileFlag.HAZARD)
        end_episode(state, is_colliding, Cause.HAZARD)


def resolve_exit_collisions(state: EnvState, swept_cells: terrain.CellFlags) -> None:
    """Trigger the exit that the body touches, unless `exit_suppressed` is set."""
    if not state.has_tile_flags(EXIT_FLAGS):
        return
    with when_scalarized(swept_cells.has_flags(EXIT_FLAGS) | (state.exit_suppressed != 0)):
        contact = _find_exit_contact(state)
        is_triggered = contact.is_touching & (state.exit_suppressed == 0)
        if state.has_tile_flags(TileFlag.PRESERVES_VELOCITY):
            # A tall body can arrive overlapping a passage, and must not leave the room through it
            # without triggering it.
            center_row = terrain.to_cell_index(state.y - (state.body_height >> 1))
            is_triggered |= (
                contact.is_touching
                & (state.exit_suppressed == _SUPPRESSED_BY_PASSAGE)
                & ((center_row < 0) | (center_row >= state.height))
            )
        state.exit_suppressed = where(contact.is_touching, state.exit_suppressed, 0)
        with when(is_triggered):
            _trigger_exit(state, contact)


def _find_exit_contact(state: EnvState) -> terrain.CellContact:
    bottom = state.y - 1
    is_centered = abs((state.x & TILE_UNITS - 1) - TILE_UNITS // 2) <= DOOR_TOLERANCE
    is_door = terrain.read_row_flags(state, state.x, state.x, bottom).has_flags(TileFlag.DOOR_EXIT)
    door_contact = terrain.CellContact(
        is_door & is_centered & (state.grounded == 1),
        terrain.to_cell_index(state.x),
        terrain.to_cell_index(bottom),
    )
    if not state.has_tile_flags(TileFlag.TOUCH_EXIT):
        return door_contact
    are_boxes = state.physics.body_shape == state.physics.exit_shape == "box"
    body = terrain.get_body_box(state, state.x, state.y)
    contact = terrain.find_cell_contact(
        state, body, TileFlag.TOUCH_EXIT, None if are_boxes else EXIT_OVERLAPS
    )
    return terrain.CellContact(
        *(where(contact.is_touching, *pair) for pair in zip(contact, door_contact, strict=True))
    )


def _trigger_exit(state: EnvState, contact: terrain.CellContact) -> None:
    """Follow the room link of the exit at `contact`, or set `Cause.WON` if the exit has no link."""
    room = episode.read_room_extension(state)
    link_offset = Variable(-1)
    for index in varying_range(room.link_count):
        offset = state.level_offset + room.links_offset + index * LINK_BYTES
        column, row = LEVEL_DATA.read(offset, 2)
        is_match = (column == contact.column) & (row == contact.row)
        link_offset.value = where(is_match, offset, link_offset.value)
    end_episode(state, link_offset.value < 0, Cause.WON)
    with when(link_offset.value >= 0):
        words = LEVEL_DATA.read(link_offset.value, len(LinkRecord._fields))
        _follow_link(state, LinkRecord(*words))


def _follow_link(state: EnvState, link: LinkRecord[Varying]) -> None:
    vx, vy = state.vx, state.vy
    episode.enter_room(state, link.room, link.x, link.y)
    state.exit_suppressed = _SUPPRESSED_BY_LINK
    if state.has_tile_flags(TileFlag.PRESERVES_VELOCITY):
        state.vx, state.vy = vx * link.preserves_velocity, vy * link.preserves_velocity
        state.grounded &= (state.vy >= 0).to_int()
        # The preserved velocity can move the body into a passage within one tick, so suppress
        # exits only if it already overlaps one.
        suppression = _find_exit_contact(state).is_touching.to_int() * _SUPPRESSED_BY_PASSAGE
        state.exit_suppressed = where(
            link.preserves_velocity == 0, _SUPPRESSED_BY_LINK, suppression
        )
    if state.config.tracks_milestones:
        state.visited_room_count += (
            (link.room > 0) & ~entity_state.is_removed(link.visited_bit_index)
        ).to_int()
        entity_state.mark_removed(link.visited_bit_index)


def resolve_entity_collisions(
    state: EnvState, swept_cells: terrain.CellFlags, previous_y: Varying
) -> None:
    """Collect pickups, resolve enemy collisions and update enemy AI.

    `previous_y` is the body's y before this tick's movement.
    """
    if state.has_tile_flags(PICKUP_FLAGS | TileFlag.ENEMY):
        run_adaptive_branch(
            swept_cells.has_flags(TileFlag.MAY_CONTAIN_ENTITY) & (state.cause == Cause.NONE),
            lambda: _process_collision_candidates(state, previous_y),
        )


def _process_collision_candidates(state: EnvState, previous_y: Varying) -> None:
    for entity in entities.iterate_entities(state, EntityListKind.COLLISION_CANDIDATES):
        overlaps_x = abs(entity.x - state.x) < state.half_width + (entity.size >> 1)
        overlaps_y = (state.y > entity.y - entity.size) & (state.y - state.body_height < entity.y)
        with (
            when_scalarized(overlaps_x & overlaps_y),
            when(~entity_state.is_removed(entity.entity_index)),
        ):
            _collect_pickup(state, entity)
            _resolve_enemy_collision(state, entity, previous_y)
        if state.has_tile_flags(STATEFUL_ENTITY_FLAGS):
            entities.update_enemy_ai(state, entity)


def _collect_pickup(state: EnvState, entity: entities.EntityInstance) -> None:
    if state.has_tile_flags(PICKUP_FLAGS):
        with when(entity.flags.has_bits(PICKUP_FLAGS)):
            entity_state.mark_removed(entity.entity_index)
            state.coins += entity.flags.has_bits(TileFlag.COIN).to_int()
            state.keys |= entity.color_mask


def _resolve_enemy_collision(
    state: EnvState, enemy: entities.EntityInstance, previous_y: Varying
) -> None:
    if not state.has_tile_flags(TileFlag.ENEMY):
        return
    is_colliding = enemy.flags.has_bits(TileFlag.ENEMY) & _has_shape_overlap(state, enemy)
    if state.config.has_stomps:
        is_from_above = (state.y > previous_y) & (previous_y <= enemy.y - (enemy.size >> 1))
        is_stomp = is_colliding & is_from_above & enemy.flags.has_bits(TileFlag.STOMPABLE)
        with when(is_stomp):
            entity_state.mark_removed(enemy.entity_index)
            state.stomp_count += 1
            state.vy = -state.bounce_speed
            state.grounded = 0
        is_colliding &= ~is_stomp
    end_episode(state, is_colliding, Cause.ENEMY)


def _has_shape_overlap(state: EnvState, enemy: entities.EntityInstance) -> Varying | bool:
    """Return whether the pixel masks overlap, assuming that the bounding boxes do."""
    if state.physics.body_shape == state.physics.enemy_shape == "box":
        return True
    body = terrain.get_body_box(state, state.x, state.y)
    left, top = enemy.x - (enemy.size >> 1), enemy.y - enemy.size
    size = round(state.physics.enemy_size)
    return terrain.has_pixel_overlap(state, body, left, top, size, ENEMY_OVERLAPS)
