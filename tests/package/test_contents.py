import ast
import shutil
import sys
from importlib.metadata import packages_distributions
from zipfile import ZipFile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import voxtide as vt
from tests.package.project import EXTRAS, PROJECT, ROOT, build_wheel, package_files

SOURCE = ROOT / "src" / "voxtide"


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    shutil.copytree(SOURCE, tmp_path / "src/voxtide", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    with ZipFile(build_wheel(tmp_path, "--no-isolation")) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert held == {f"voxtide/{name}" for name in package_files(tmp_path / "src/voxtide")}


def imported_modules():
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_what_is_imported_is_what_is_declared():
    extras = [text for extra in EXTRAS for text in PROJECT["optional-dependencies"][extra]]
    wanted = map(Requirement, [*PROJECT["dependencies"], *extras])
    declared = {canonicalize_name(r.name) for r in wanted if not r.marker or r.marker.evaluate()}
    names = {module.partition(".")[0] for module in imported_modules()}
    names -= {"voxtide", "triton", *sys.stdlib_module_names}  # PyTorch's GPU builds bring Triton
    names -= {"backports" if sys.version_info >= (3, 14) else "compression"}  # the other zstd
    owners = packages_distributions()
    imported = {canonicalize_name(owner) for name in names for owner in owners.get(name, [name])}
    assert imported | {"onnxscript"} == declared  # PyTorch's exporter imports onnxscript


def test_type_checkers_see_the_names_that_load():
    body = ast.parse((SOURCE / "__init__.py").read_bytes()).body
    (typed,) = (node.body for node in body if isinstance(node, ast.If))
    assert {line.names[0].name: line.module for line in typed} == {
        name: f"voxtide.{module}" for name, module in vt._MODULES.items()
    }
    assert [getattr(vt, name).__name__ for name in vt.__all__] == vt.__all__
