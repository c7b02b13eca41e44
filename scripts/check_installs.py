"""Install dumpview as users do, each time into a new environment outside the checkout, and test that copy.

The wheel gets the oldest dependencies that we declare, and all tests. The git URL gets the newest, and the main ones.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEST_TOOLS = ("hypothesis", "pandas", "pytest", "pytest-xdist", "safetensors")
MAIN_TESTS = ["render/test_parse.py", "test_docs.py", "pti/test_pti_record.py"]


def oldest() -> list[str]:
    declared = re.search(r"^dependencies = \[(.*?)^\]", (ROOT / "pyproject.toml").read_text("utf-8"), re.M | re.S)
    return [requirement.replace(">=", "==") for requirement in re.findall(r'"(.*)"', declared[1])]


def pip(python: Path | str, *words: object) -> None:
    subprocess.run([python, "-m", "pip", "-q", "--disable-pip-version-check", *map(str, words)], check=True)


def check(folder: Path, requirements: list[str], tests: list[str]) -> None:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip(python := folder / "bin/python", "install", *requirements)
    subprocess.run(
        [folder / "bin/dumpview", "parse", ROOT / "samples/dump.bin"], cwd=folder, check=True, stdout=subprocess.DEVNULL
    )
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
        pip(sys.executable, "wheel", "--no-deps", "-w", scratch, ROOT)
        (wheel,) = scratch.glob("dumpview-*-py3-none-any.whl")
        check(scratch / "wheel", [str(wheel), *oldest()], ["."])
        check(scratch / "git", [f"git+{ROOT.as_uri()}"], MAIN_TESTS)
