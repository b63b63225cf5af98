"""Exceptions for invalid levels and missing optional dependencies."""

import importlib
from types import ModuleType


class LevelError(ValueError):
    """An unreadable or invalid level. The message names the file, the location and the cause."""


class MissingExtraError(ImportError):
    """An import error for an optional dependency. The message includes the install command."""


def import_optional(module_name: str, extra: str) -> ModuleType:
    """Import `module_name`, or raise a `MissingExtraError` that names the package extra `extra`."""
    try:
        return importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this feature needs {error.name}; "
            f"in the project directory, run: pip install '.[{extra}]'"
        ) from error
