"""Install dumpview as users do, each time into a new environment outside the checkout, and test that copy.

The source distribution is installed with no compiler and the oldest dependencies that we declare, and gets all tests,
which so run on the fallback. The git URL is installed with the compiled core and the newest, and gets the main ones.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEST_TOOLS = ("dask[distributed]", "hypothesis", "pandas", "pytest", "pytest-xdist", "safetensors")
MAIN_TESTS = ["formats/test_conformance.py", "render/test_parse.py", "test_docs.py", "pti/test_pti_record.py"]


def oldest() -> list[str]:
    declared = re.search(r"^dependencies = \[(.*?)^\]", (ROOT / "pyproject.toml").read_text("utf-8"), re.M | re.S)
    return [requirement.replace(">=", "==") for requirement in re.findall(r'"(.*)"', declared[1])]


def pip(python: Path | str, *words: object, **env: str) -> None:
    command = [python, "-m", "pip", "-q", "--disable-pip-version-check", *map(str, words)]
    subprocess.run(command, env={**os.environ, **env}, check=True)


def source_distribution(folder: Path) -> Path:
    pip(sys.executable, "install", "--target", folder / "tools", "build")
    command = [sys.executable, "-m", "build", "--sdist", "-o", folder, ROOT]
    subprocess.run(command, cwd=folder / "tools", check=True, stdout=subprocess.DEVNULL)
    (archive,) = folder.glob("dumpview-*.tar.gz")
    return archive


def check(folder: Path, requirements: list[str], tests: list[str], *, compiled: bool) -> None:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python, compiler = folder / "bin/python", {} if compiled else {"CC": str(folder / "no-such-compiler")}
    pip(python, "install", *requirements, **compiler)
    version = subprocess.check_output([folder / "bin/dumpview", "--version"], text=True)
    assert ("core: compiled" if compiled else "was not built") in version, version
    subprocess.run(
        [folder / "bin/dumpview", "parse", ROOT / "samples/dump.bin"], cwd=folder, check=True, stdout=subprocess.DEVNULL
    )
    export = [folder / "bin/dumpview", "prof", "export", ROOT / "samples/prof", "--into", folder / "exported"]
    subprocess.run(export, cwd=folder, check=True)  # before any extra is installed
    pip(python, "install", *TEST_TOOLS, "matplotlib", *requirements[1:])
    home = subprocess.check_output([python, "-c", "import dumpview; print(dumpview.__file__)"], cwd=folder, text=True)
    assert Path(home).is_relative_to(folder), home
    paths = [ROOT / "tests" / name for name in tests]
    subprocess.run(
        [python, "-m", "pytest", "-q", "-n", "auto", "-p", "no:cacheprovider", *paths], cwd=folder, check=True
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        check(scratch / "source", [str(source_distribution(scratch)), *oldest()], ["."], compiled=False)
        check(scratch / "git", [f"git+{ROOT.as_uri()}"], MAIN_TESTS, compiled=True)
