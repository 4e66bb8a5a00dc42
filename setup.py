"""Builds the Python package's extension with make, which also builds the library that is linked
into it. `make deps-python` installs what that needs."""

import os
import pathlib
import re
import subprocess
import sys

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

BUILD = os.environ.get("NDARRAY_BUILD", "build")


class BuildWithMake(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        built = f"{BUILD}/python/_core.abi3.so"
        settings = [f"BUILD={BUILD}", f"PYTHON={sys.executable}", "MPI="]
        if subprocess.run(["make", "-s", f"-j{os.cpu_count()}", *settings, built]).returncode != 0:
            raise SystemExit("libndarray did not build: `make deps-python` installs what it needs")
        target = pathlib.Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["objcopy", "--strip-debug", built, target], check=True)
        subprocess.run([sys.executable, "python/write_stubs.py", target], check=True)


header = pathlib.Path("include/ndarray/types.h").read_text()
os.makedirs(f"{BUILD}/wheel", exist_ok=True)
setup(
    version=".".join(re.findall(r"#define ND_VERSION_\w+ (\d+)", header)),
    ext_modules=[Extension("libndarray._core", [], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithMake},
    options={
        "bdist_wheel": {"py_limited_api": "cp310"},
        "build": {"build_base": f"{BUILD}/wheel"},
        "egg_info": {"egg_base": f"{BUILD}/wheel"},
    },
)
