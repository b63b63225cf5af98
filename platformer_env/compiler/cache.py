"""The disk cache of compiled code. A full, corrupt or stale cache only causes a recompilation."""

import functools
import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache

from platformer_env.helpers.files import write_file_atomically

_IMPORT_ROOT = Path(__file__).parents[2]
_IMPORT_PATTERN = re.compile(r"^(?:from|import) (platformer_env[\w.]*)", re.MULTILINE)
_CHECKSUM_BYTES = 32


def enable_disk_cache(compiled: Any, function: Any, module_name: str, variant: str = "") -> None:
    """Attach a cache to `compiled`, keyed by the source of `module_name` and of all its imports.

    Numba's own cache tracks only the function's file. A function from outside this package gets no
    cache, because its dependencies are unknown.
    """
    if module_name.partition(".")[0] != "platformer_env" or not _read_sources(module_name):
        return
    # Numba derives both its file names and its symbol names from the function's name.
    suffix = hashlib.sha256((_hash_sources(module_name) + variant).encode()).hexdigest()[:16]
    function.__qualname__ += f"_{suffix}"
    with suppress(RuntimeError):  # no cache directory is writable
        compiled._cache = _ChecksummedCache(function)


@functools.cache
def _read_sources(module_name: str) -> dict[Path, str]:
    """Return the source text by path of module `module_name`, or of each module in the package."""
    base_path = _IMPORT_ROOT.joinpath(*module_name.split("."))
    paths = base_path.rglob("*.py") if base_path.is_dir() else [base_path.with_suffix(".py")]
    return {path: path.read_text("utf-8") for path in sorted(paths) if path.exists()}


@functools.cache
def _hash_sources(module_name: str) -> str:
    """Return a hash of `module_name`, the compiler, and their transitive imports in the project."""
    module_names = [module_name, __package__]
    digest = hashlib.sha256(repr((numba.__version__, numba.config.BOUNDSCHECK)).encode())  # type: ignore[attr-defined]
    for name in module_names:
        for source in _read_sources(name).values():
            digest.update(source.encode())
            imports = _IMPORT_PATTERN.findall(source)
            module_names.extend(imported for imported in imports if imported not in module_names)
    return digest.hexdigest()


class _ChecksummedCache(FunctionCache):
    """Stores one file per signature and CPU, with a checksum, because corrupt code would crash."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        try:
            content = self._get_path(sig, target_context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(code).digest():
            return None
        return self._impl.rebuild(target_context, serialize.loads(code))

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._impl.check_cachable(data):
            code = serialize.dumps(self._impl.reduce(data))
            content = hashlib.sha256(code).digest() + code
            with suppress(OSError):
                write_file_atomically(self._get_path(sig, data.codegen), content)

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        key = hashlib.sha256(repr((signature, codegen.magic_tuple())).encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{key}.nbc")
