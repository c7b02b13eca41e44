"""The stand-in for CANN. Each xdist worker builds it in a temporary folder of its own."""

import shutil
import sys
from pathlib import Path

import pytest

from cann_stand_in import build_cann, compile_program


@pytest.fixture(scope="session")
def cann(tmp_path_factory):
    """The variables to add to the environment. The top of mspti_stand_in.c lists those that change its behaviour."""
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("it needs Linux and cc")
    return build_cann(tmp_path_factory.mktemp("cann"))


@pytest.fixture(scope="session")
def cann_home(cann):
    return Path(cann["ASCEND_HOME_PATH"])


@pytest.fixture(scope="session")
def mspti(cann_home):
    return cann_home / "lib64/libmspti.so"


@pytest.fixture(scope="session")
def program(cann_home):
    """The path of stand_in/program.c, compiled."""
    compile_program(cann_home, "program.c", cann_home / "program")
    return cann_home / "program"


@pytest.fixture(scope="session")
def program_cpp(cann_home):
    if not shutil.which("c++"):
        pytest.skip("it needs c++")
    compile_program(cann_home, "program.cpp", cann_home / "program_cpp", "c++")
    return cann_home / "program_cpp"
