"""Which packages are found: a real Python is asked, and doctor must agree."""

import subprocess
import sys
from pathlib import Path

from installations import DoctorTest, code

VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"
SITE = f"venv/lib/{VERSION}/site-packages"
USER_SITE = f"home/.local/lib/{VERSION}/site-packages"
LOCATE = """
import importlib.util, sys
for name in sys.argv[1:]:
    spec = importlib.util.find_spec(name)
    if spec:
        print(spec.submodule_search_locations[0] + "/kernels.so")
"""
FINDER = """
import importlib.util, sys
MAPPING = {"mapped": %r}
class Finder:
    def find_spec(name, *rest):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
def install():
    sys.meta_path.append(Finder)
"""


class AsPython(DoctorTest):
    def setUp(self):
        super().setUp()
        self.names = set()

    def venv(self, *options):
        command = [sys.executable, "-m", "venv", "--without-pip", *options, self.folder / "venv"]
        subprocess.run(command, check=True)

    def package(self, path):
        self.write(f"{path}/__init__.py", "")
        self.shared(f"{path}/kernels.so", code(80))
        self.names.add(Path(path).name)

    def compare(self, *expected, **variables):
        self.env.update({name: f"{self.folder}/{path}" for name, path in variables.items()})
        command = [self.folder / "venv/bin/python3", "-c", LOCATE, *self.names]
        imported = subprocess.check_output(command, env=self.env, cwd="/", text=True).split()
        self.assertEqual(set(imported), {f"{self.folder}/{path}/kernels.so" for path in expected})
        examined = [f["path"] for f in self.facts(self.doctor("venv", "--gpu", "A100"), "binary")]
        self.assertEqual({p for p in examined if p.startswith(str(self.folder))}, set(imported))

    def test_pth_files(self):
        self.venv()
        for path in ("src/one", f"{SITE}/inner/two", "unlisted/three"):
            self.package(path)
        self.shared("src/build/lib.linux/one/kernels.so", code(70))
        self.write(
            f"{SITE}/a.pth", f"# {self.folder}/unlisted\n\n{self.folder}/src\ninner\n/none\n"
        )
        self.compare("src/one", f"{SITE}/inner/two")

    def test_the_finder_of_an_editable_install(self):
        self.venv()
        self.package("src/mapped")
        self.write(f"{SITE}/__editable___finder.py", FINDER % f"{self.folder}/src/mapped")
        line = "import __editable___finder; __editable___finder.install()\n"
        self.write(f"{SITE}/__editable__.mapped-1.0.pth", line)
        self.compare("src/mapped")

    def test_pythonpath_hides_what_is_installed(self):
        self.venv()
        for path in ("mine/both", f"{SITE}/both", f"{SITE}/only"):
            self.package(path)
        self.compare("mine/both", f"{SITE}/only", PYTHONPATH="mine")

    def test_a_virtualenv_shuts_out_the_user_site(self):
        self.venv()
        self.package(f"{USER_SITE}/users")
        self.compare()

    def test_or_else_comes_before_it(self):
        self.venv("--system-site-packages")
        for path in (f"{SITE}/both", f"{USER_SITE}/both", f"{USER_SITE}/users"):
            self.package(path)
        self.compare(f"{SITE}/both", f"{USER_SITE}/users")
        self.package(f"base/lib/{VERSION}/site-packages/moved")
        self.compare(
            f"{SITE}/both", f"base/lib/{VERSION}/site-packages/moved", PYTHONUSERBASE="base"
        )
        self.compare(f"{SITE}/both", PYTHONNOUSERSITE="set")
