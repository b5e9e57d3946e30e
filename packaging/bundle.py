"""Copies what cedarscope needs of a conda environment into a folder that runs wherever it is put.

Called by packaging/build, with that environment's Python:  bundle.py ENVIRONMENT SITE_PACKAGES BUNDLE INSTALLED_AT
"""

import compileall
import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from py_compile import PycInvalidationMode

OLDEST_GLIBC = (2, 28)
GLIBC_LIBRARY = re.compile(r"(lib(c|m|dl|rt|util|pthread)|ld-linux-x86-64)\.so\.\d")
SQLITE_TERMS = "blessing"  # it is in the public domain, and has no licence text
PYTHON = f"python3.{sys.version_info.minor}"
UNUSED = (
    *("__pycache__", "site-packages", "config-3*", "ensurepip", "venv", "test", "_test*", "_ctypes_test*"),
    *("idlelib", "tkinter", "_tkinter*", "turtle*", "curses", "_curses*", "readline*", "pydoc_data"),
)


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def binaries(python: Path) -> list[Path]:
    return [python / "bin/python3", *sorted(python.rglob("*.so")), *sorted(python.rglob("*.so.*"))]


def copy_python(environment: Path, site_packages: Path, python: Path) -> None:
    shutil.copytree(environment / "lib" / PYTHON, python / "lib" / PYTHON, ignore=shutil.ignore_patterns(*UNUSED))
    packages = python / "lib" / PYTHON / "site-packages"
    shutil.copytree(site_packages, packages)
    # Only the library's layers use Scapy, and the bundle offers only the command.
    for unused in (packages / "bin", packages / "share", packages / "cedarscope/layers", *packages.glob("scapy*")):
        shutil.rmtree(unused)
    for record in packages.glob("*.dist-info/direct_url.json"):
        record.unlink()
    (python / "bin").mkdir()
    shutil.copy(environment / "bin" / PYTHON, python / "bin/python3")
    # With this file Python ignores PYTHONPATH, PYTHONHOME and the current and home folders. Unlike the option -I,
    # it also holds for the processes that cedarscope starts with sys.executable.
    folders = [f"../lib/{PYTHON}{folder}\n" for folder in ("", "/lib-dynload", "/site-packages")]
    (python / "bin/python3._pth").write_text("".join(folders))


def copy_libraries(environment: Path, python: Path) -> None:
    """Those that the binaries need, directly or not, except for glibc's own."""
    waiting = binaries(python)
    present = {binary.name for binary in waiting}
    while waiting:
        for name in run("patchelf", "--print-needed", waiting.pop()).split():
            if name not in present and not GLIBC_LIBRARY.fullmatch(name):
                present.add(name)
                waiting.append(Path(shutil.copy(environment / "lib" / name, python / "lib" / name)))


def finish_binaries(python: Path) -> None:
    for binary in binaries(python):
        # Linkers leave the build's folders in the search path. The wheels from elsewhere are left as they came.
        if "site-packages" not in binary.parts or binary.parts[binary.parts.index("site-packages") + 1] == "cedarscope":
            run("strip", "--strip-unneeded", binary)
            search_path = run("patchelf", "--print-rpath", binary).strip()
            if any(folder.startswith("/") for folder in search_path.split(":")):
                run("patchelf", "--set-rpath", "$ORIGIN", binary)
        needs = run("readelf", "--version-info", "--wide", binary).partition("Version needs section")[2]
        for major, minor in re.findall(r"\bGLIBC_(\d+)\.(\d+)", needs):
            if (int(major), int(minor)) > OLDEST_GLIBC:
                sys.exit(f"{binary} needs glibc {major}.{minor}")


def copy_licenses(environment: Path, python: Path, licenses: Path) -> None:
    """A folder for each conda package and wheel that has a file in the bundle, and an index of them."""
    index = []
    for record in sorted(environment.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if any((python / file).is_file() for file in package["files"]):
            texts = list(Path(package["extracted_package_dir"], "info/licenses").rglob("*"))
            texts += [environment / file for file in package["files"] if file.startswith("share/licenses/")]
            if package["license"].startswith("GPL-3"):  # libgcc brings only its exception to this licence
                texts.append(conda_file(environment, "ld_impl_linux-64", "info/licenses/COPYING3"))
            index.append(save_license(licenses, package["name"], package["version"], package["license"], texts))
    for wheel in distributions(path=[str(python / "lib" / PYTHON / "site-packages")]):
        files = [file for file in wheel.files or () if file.parts[0].endswith(".dist-info")]
        named = [Path(file.locate()) for file in files if re.search("licen[cs]e|copying|notice", str(file), re.I)]
        terms = str(
            wheel.metadata.json.get("license_expression") or wheel.metadata.json.get("license") or "see its folder"
        )
        index.append(save_license(licenses, wheel.name, wheel.version, terms.splitlines()[0], named))
    (licenses / "INDEX").write_text("".join(sorted(index, key=str.lower)))


def conda_file(environment: Path, name: str, path: str) -> Path:
    (record,) = environment.glob(f"conda-meta/{name}-*.json")
    return Path(json.loads(record.read_text())["extracted_package_dir"], path).resolve(strict=True)


def save_license(licenses: Path, name: str, version: str, terms: str, texts: list[Path]) -> str:
    """Returns the line for the index."""
    files = sorted(text for text in texts if text.is_file())
    if not files and terms != SQLITE_TERMS:
        sys.exit(f"{name} {version} ({terms}) comes with no licence text")
    (licenses / name).mkdir(parents=True)
    for number, file in enumerate(files, 1):
        target = licenses / name / file.name
        shutil.copyfile(file, target.with_name(f"{file.name}.{number}") if target.exists() else target)
    return f"{name} {version}: {terms}\n"


def compile_bytecode(bundle: Path, installed_at: Path) -> None:
    """Users cannot write a cache in the installation. These files stay valid when a packer changes the times."""
    mode = PycInvalidationMode.UNCHECKED_HASH
    if not compileall.compile_dir(bundle, ddir=installed_at, force=True, quiet=1, invalidation_mode=mode):
        sys.exit("some bundled Python does not compile")


def main() -> None:
    environment, site_packages, bundle, installed_at = map(Path, sys.argv[1:])
    python = bundle / "python"
    copy_python(environment, site_packages, python)
    copy_libraries(environment, python)
    finish_binaries(python)
    copy_licenses(environment, python, bundle / "licenses")
    compile_bytecode(bundle, installed_at)


if __name__ == "__main__":
    main()
