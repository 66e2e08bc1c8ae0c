"""A build with every optional feature off does the main job, and says what it cannot do."""

import tarfile
import zipfile

from containers import oci_files
from harness import ToolTest, cubin, fatbin, ptx


class Minimal(ToolTest):
    def test_a_library_is_judged(self):
        (file,) = self.json(self.library("a.so", fatbin(cubin(80))), "--gpu", "A100,H100")["files"]
        self.assertEqual([answer["verdict"] for answer in file["verdicts"]], ["native", "none"])

    def test_a_wheel_is_read(self):
        with zipfile.ZipFile(self.folder / "a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
            wheel.writestr("a.fatbin", fatbin(cubin(80)))
        self.assertEqual(self.json("a.whl")["files"][0]["status"], "ok")

    def test_a_tarball_is_unsupported_and_not_empty(self):
        with tarfile.open(self.folder / "a.tar", "w") as tarball:
            tarball.add(self.write("a.fatbin", fatbin(cubin(80))))
        (file,) = self.json("a.tar", status=3)["files"]
        self.assertEqual(file["status"], "unsupported")

    def test_images_are_unsupported_and_not_empty(self):
        for name, data in oci_files({"a.fatbin": fatbin(cubin(80))}).items():
            self.write(f"layout/{name}", data)
        self.write("a.sqsh", b"hsqs" + bytes(200))
        files = self.json("layout", "a.sqsh", status=3)["files"]
        self.assertEqual([file["status"] for file in files], ["unsupported"] * 2)

    def test_doctor_says_that_it_cannot_name_conda_packages(self):
        self.library("env/lib/liba.so", fatbin(cubin(80)))
        self.write("env/conda-meta/a-1.0-0.json", '{"files": ["lib/liba.so"]}')
        self.assertIn(
            "That needs the Jansson library", self.tool("doctor", "env", "--gpu", "A100").stdout
        )

    def test_names_stay_mangled(self):
        path = self.write("a.fatbin", fatbin(ptx(80, kernels=["_Z4axpyifPf"])))
        (image,) = self.json("kernels", path)["files"][0]["fatbins"][0]["images"]
        self.assertEqual(image["kernels"][0]["demangled"], "_Z4axpyifPf")
