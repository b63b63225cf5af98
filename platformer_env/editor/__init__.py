"""The level editor: `EditorDocument` and `LevelFile` are the model, and `Editor` is the screen."""

from platformer_env.editor.document import EditorDocument
from platformer_env.editor.editor_screen import Editor
from platformer_env.editor.level_file import LevelFile
