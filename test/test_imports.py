import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]


def find_imports(path):
    """Yield every imported name, including those in functions and under TYPE_CHECKING."""
    package = ".".join(path.relative_to(ROOT).parent.parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_package_imports_are_acyclic():
    dependencies = defaultdict(set)
    for path in (ROOT / "actrec_ros").rglob("*.py"):
        package = path.relative_to(ROOT).with_suffix("").parts[1]
        imported = {n.split(".")[1] for n in find_imports(path) if n.startswith("actrec_ros.")}
        dependencies[package] |= imported - {package}
    assert "classification" in dependencies["falls"]
    TopologicalSorter(dependencies).prepare()  # Raises CycleError, which lists the cycle.
