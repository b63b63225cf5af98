"""The edited level and its undo history."""

from typing import NamedTuple

from platformer_env.world.level import Level
from platformer_env.world.room import Room

_MAX_HISTORY_CELLS = 100_000_000  # summed over all revisions on the undo stack


class _Revision(NamedTuple):
    level: Level
    room_index: int  # the index of the selected room


class EditorDocument:
    """A level with a selected room, an undo stack and a redo stack.

    All changes between two calls of `commit_changes`, such as one mouse drag, form one undo step.
    """

    def __init__(self, level: Level) -> None:
        self.level = level
        self.room_index = 0
        self.has_pending_changes = False
        self._undo_stack: list[_Revision] = []
        self._redo_stack: list[_Revision] = []

    @property
    def room(self) -> Room:
        return self.level.rooms[self.room_index]

    def apply_change(self, level: Level) -> None:
        """Set `self.level` to `level` as a pending change, unless they are equal."""
        if level == self.level:
            return
        if not self.has_pending_changes:
            self._undo_stack.append(_Revision(self.level, self.room_index))
            cell_count = sum(room.terrain.size for room in level.rooms)
            del self._undo_stack[: -(_MAX_HISTORY_CELLS // cell_count)]
        self.level = level
        self.has_pending_changes = True
        self._redo_stack = []
        self.room_index = min(self.room_index, len(level.rooms) - 1)

    def rollback_changes(self) -> None:
        """Discard the changes since the latest `commit_changes`."""
        if self.has_pending_changes:
            self.level = self._undo_stack.pop().level
            self.has_pending_changes = False

    def commit_changes(self) -> None:
        self.has_pending_changes = False

    def undo(self) -> None:
        self._restore_revision(self._undo_stack, self._redo_stack)

    def redo(self) -> None:
        self._restore_revision(self._redo_stack, self._undo_stack)

    def select_next_room(self) -> None:
        self.commit_changes()
        self.room_index = (self.room_index + 1) % len(self.level.rooms)

    def _restore_revision(self, source: list[_Revision], target: list[_Revision]) -> None:
        """Pop a revision from `source`, and push the current level onto `target`."""
        self.commit_changes()
        if source:
            room_index = min(source[-1].room_index, len(self.level.rooms) - 1)
            target.append(_Revision(self.level, room_index))
            self.level, self.room_index = source.pop()
