"""setuptools' build backend, plus Cython for every module that has a .pxd beside it.

An app's request pushes the guard out of the processor's caches, so the guard's cost is mostly that
of fetching its code again. The modules are therefore linked into one library, and GCC builds it
twice: the first build shows which code runs, and the second packs that code together.
"""

import functools
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path
from typing import Any

import setuptools
from Cython.Build import cythonize
from setuptools.build_meta import *  # noqa: F403
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # annotations are for mypy; the .pxd holds the C types
    "auto_pickle": False,
    "binding": False,  # plain C functions; modules with public ones turn it on for `inspect`
    "boundscheck": False,
    "cdivision": True,  # so compiled modules must not divide a negative number
    "embedsignature": True,
    "initializedcheck": False,
}
LIBRARY = "wsgi_guard._compiled"  # as a module, it is Cython's support code
FLAGS = ["-g0", "-fno-plt", "-fvisibility=hidden"]

# The rest are for GCC alone. A profile fits only if both builds optimize alike up to where GCC adds
# its counters. The first build is thrown away, so it skips the slow passes after that point.
LATE_PASSES = """
    code-hoisting cprop-registers crossjumping dce dse expensive-optimizations forward-propagate
    gcse if-conversion if-conversion2 peephole2 rerun-cse-after-loop schedule-fusion schedule-insns
    schedule-insns2 tree-dominator-opts tree-loop-optimize tree-pre
"""
# Cython marks the code that runs only at import with this macro. It needs no profile.
AT_IMPORT = "-DCYTHON_SMALL_CODE=__attribute__((cold, no_profile_instrument_function{}))"
PROFILING = [
    *("-O2", "-Wno-all", "-fprofile-generate", AT_IMPORT.format(', optimize("O0")')),
    "-fprofile-update=prefer-atomic",  # such counters are quicker to compile
    *(f"-fno-{name}" for name in LATE_PASSES.split()),
]
# This lays the functions of all modules out in the order in which they first ran.
AT_LINK_TIME = [f"-flto={cpu_count() or 1}", "-fprofile-reorder-functions"]
TUNED = [
    *("-O2", "-Wno-all", "-fprofile-use", AT_IMPORT.format("")),
    *AT_LINK_TIME,
    # Cython's error handling makes every function look too large to inline. With a profile, these
    # wider bounds apply only to the calls that requests make.
    *("--param=max-inline-insns-auto=400", "--param=inline-unit-growth=100"),
    "-Wno-error=coverage-mismatch",  # a function whose profile does not fit goes without
]


class BuildLibrary(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        if self.editable_mode:  # a library among the sources would win over every edit
            self.extensions: list[Any] = []
        try:
            super().run()
        except (CCompilerError, ExecError, PlatformError) as error:
            print(f"wsgi_guard will run interpreted: {error}", file=sys.stderr)
            Path(self.get_ext_fullpath(LIBRARY)).unlink(missing_ok=True)
            self.info_path().unlink(missing_ok=True)

    def build_extension(self, library: Any) -> None:
        with tempfile.TemporaryDirectory() as objects:
            self.write_info(tuned=False)
            tuned = self.train(library, objects)
            self.make(library, objects, TUNED if tuned else [])
            self.write_info(tuned)

    def write_info(self, tuned: bool) -> None:
        self.info_path().write_text(
            '"""Written by the build: what the library holds, and whether it had a profile."""\n\n'
            f"MODULES = {tuple(compiled_modules())!r}\nTUNED = {tuned}\n"
        )

    def info_path(self) -> Path:
        return Path(self.get_ext_fullpath(LIBRARY)).with_name("_build_info.py")

    def train(self, library: Any, objects: str) -> bool:
        """Leave a profile in `objects`, if the compiler is GCC and its output runs here."""
        probe = Path(objects, "probe.c")  # Clang would need a further tool to read its profile
        probe.write_text("#if defined __clang__ || !defined __GNUC__\n#error not GCC\n#endif\n")
        training = [
            sys.executable,
            "-BES",
            "-c",
            Path(__file__).with_name("training.py").read_text(),
        ]
        try:
            probed = self.compiler.compile([str(probe)], objects, extra_postargs=AT_LINK_TIME)
            self.compiler.link_shared_object(probed, f"{probe}.so", extra_postargs=AT_LINK_TIME)
            self.make(library, objects, PROFILING)
            subprocess.run(training, cwd=self.build_lib, check=True, timeout=300)
        except (CCompilerError, subprocess.SubprocessError) as error:
            print(
                f"wsgi_guard is built without a profile ({type(error).__name__})", file=sys.stderr
            )
            return False
        return True

    def make(self, library: Any, objects: str, flags: list[str]) -> None:
        def compile_one(source: str) -> Any:
            return self.compiler.compile([source], objects, extra_postargs=FLAGS + flags)[0]

        with ThreadPoolExecutor(cpu_count()) as pool:
            compiled = list(pool.map(compile_one, library.sources))
        self.compiler.force = True
        path = self.get_ext_fullpath(LIBRARY)
        self.compiler.link_shared_object(compiled, path, extra_postargs=flags)


def compiled_modules() -> dict[str, str]:
    """Return the source of each module that has a .pxd. A native.pxd replaces its module."""
    sources = [pxd.with_suffix("") for pxd in sorted(Path("wsgi_guard").rglob("*.pxd"))]
    return {".".join(path.parts): f"{path}.py" for path in sources if path.name != "native"}


def library() -> Any:
    modules = [setuptools.Extension(name, [path]) for name, path in compiled_modules().items()]
    translated = cythonize(  # type: ignore[no-untyped-call,unused-ignore]
        [*modules, setuptools.Extension(LIBRARY, ["_compiled.c"])],
        build_dir="build/c",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=LIBRARY,
        nthreads=cpu_count(),
        quiet=True,
    )
    return setuptools.Extension(LIBRARY, [module.sources[0] for module in translated])


class Distribution(setuptools.Distribution):  # type: ignore[misc]
    def __init__(self, attrs: dict[str, Any]) -> None:
        super().__init__(
            {**attrs, "ext_modules": [library()], "cmdclass": {"build_ext": BuildLibrary}}
        )


setuptools.setup = functools.partial(setuptools.setup, distclass=Distribution)
