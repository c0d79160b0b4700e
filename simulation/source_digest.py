"""Cache keys that change whenever the code that produced the cached data changes."""

import hashlib
from modulefinder import ModuleFinder
from pathlib import Path

_REPOSITORY_ROOT = Path(__file__).parents[1]


def find_source_files(module_name: str, root: Path = _REPOSITORY_ROOT) -> list[Path]:
    """Return the files under `root` of a module and its transitive `import` statements."""
    finder = ModuleFinder([str(root)])
    finder.import_hook(module_name)
    paths = (getattr(module, "__file__", None) for module in finder.modules.values())
    return sorted(Path(path) for path in paths if path)


def compute_source_digest(module_name: str, root: Path = _REPOSITORY_ROOT) -> str:
    """Return 12 hexadecimal digits that depend on the contents of `find_source_files`."""
    source = b"\0".join(path.read_bytes() for path in find_source_files(module_name, root))
    return hashlib.sha256(source).hexdigest()[:12]
