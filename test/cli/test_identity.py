"""Baselines and diffs distinguish files with the same name, and recognise a renamed file."""

from harness import fatbin, ptx
from inputs import InputTest, zip_of

VERSION_1 = "fatinspect-baseline 1\np/_C.so no-image sm_80 -\n"
VERSION_2 = """fatinspect-baseline 2

in p-1.0+cu102-cp310-cp310-linux_x86_64.whl!
p/_C.so no-image sm_80 -

in p-1.0+cu124-cp310-cp310-linux_x86_64.whl!
"""


class IdentityTest(InputTest):
    def wheel(self, folder, version, code, python="cp310"):
        name = f"{folder}/p-{version}-{python}-{python}-linux_x86_64.whl"
        return self.write(name, zip_of({"p/_C.so": code}))

    def check(self, *paths, status=0):
        return self.tool("check", *paths, "--gpu", "A100", "--baseline", "base", status=status)

    def write_baseline(self, *paths):
        self.tool("check", *paths, "--gpu", "A100", "--write-baseline", "base")
        lines = (self.folder / "base").read_text().splitlines(keepends=True)
        return "".join(line for line in lines if line[0] != "#")

    def errors(self, *paths, status):
        findings = self.json("diff", *paths, "--gpu", "T4,A100", status=status)["findings"]
        return [(each["code"], each["path"]) for each in findings if each["severity"] == "error"]


class Baselines(IdentityTest):
    def test_one_wheel_excuses_no_other(self):
        self.wheel("v1", "1.0+cu102", self.old)
        self.wheel("v1", "1.0+cu124", self.code)
        self.assertEqual(self.write_baseline("v1"), VERSION_2.replace(" 2\n", " 3\n"))
        self.write("base", VERSION_2)
        old = self.wheel("v2", "1.1.dev20260101+cu102.g1a2b3c4", self.old)
        self.wheel("v2", "1.1+cu124", self.code)
        self.check("v2")
        self.check(old)
        broken = self.wheel("v2", "1.1+cu124", self.old)
        self.assertIn("cu124", self.check("v2", status=1).stdout)
        self.check(broken, status=1)

    def test_which_names_are_versions_of_one_package(self):
        tail = "-py3-none-manylinux2014_x86_64"
        for first, second, status in [
            (f"p-1.0{tail}", f"p-1!2.0rc1{tail}.manylinux_2_17_x86_64", 0),
            ("llama-b4500", "llama-b4600", 0),
            (f"p_2d-1.0{tail}", f"p_3d-1.0{tail}", 1),
            (f"p_sm_70-1.0{tail}", f"p_sm_75-1.0{tail}", 1),
            (f"p-1.0+cu12torch2.4{tail}", f"p-1.0+cu12torch2.5{tail}", 1),
        ]:
            with self.subTest(second):
                self.write_baseline(self.write(f"{first}.whl", zip_of({"k.so": self.old})))
                self.check(self.write(f"{second}.whl", zip_of({"k.so": self.old})), status=status)

    def test_a_top_folder_with_a_version(self):
        def release(version, **folders):
            members = {f"foo-{version}/bad.so": self.old, f"foo-{version}.data/ok.so": self.code}
            return self.write(f"foo-{version}.zip", zip_of(members | folders))

        self.write_baseline(release("1.0"))
        self.check(release("1.1"))
        self.assertEqual(self.errors(release("1.0"), release("1.1"), status=0), [])
        self.check(release("1.0", **{"foo-0.9/bad.so": self.old}), status=1)

    def test_the_version_of_python_counts_only_where_it_tells_wheels_apart(self):
        self.write_baseline(
            self.wheel("a", "1", self.old), self.wheel("a", "1", self.code, "cp311")
        )
        self.check(self.wheel("b", "2", self.old, "cp311"), status=1)
        self.write_baseline(self.wheel("a", "1", self.old))
        self.check(self.wheel("b", "2", self.old, "cp311"))

    def test_folders_and_libraries_side_by_side(self):
        for bad, good, paths in [
            ("a/cu118/p.whl", "a/cu124/p.whl", ["a"]),
            ("b1/libk.so", "b2/libk.so", ["b1", "b2"]),
            ("c/libk.so.11", "c/libk.so.12", ["c"]),
        ]:
            with self.subTest(bad):
                pack = (lambda code: zip_of({"k.so": code})) if "whl" in bad else bytes
                self.write(bad, pack(self.old))
                self.write(good, pack(self.code))
                self.write_baseline(*paths)
                self.check(*paths)
                self.write(good, pack(self.old))
                self.check(*paths, status=1)

    def test_a_package_and_its_unpacked_folder_share_a_baseline(self):
        wheel = self.wheel("a", "1", self.old)
        self.write("unpacked/p/_C.so", self.old)
        self.assertEqual(self.write_baseline("unpacked"), VERSION_1.replace(" 1\n", " 3\n"))
        self.check(wheel)
        self.write_baseline(wheel)
        self.check("unpacked")

    def test_version_1_serves_one_package_in_all_its_pythons(self):
        self.write("base", VERSION_1)
        self.wheel("a", "1+cu102", self.old)
        self.wheel("a", "1+cu102", self.old, "cp311")
        self.wheel("a", "1+cu124", self.code)
        self.check("a")
        self.wheel("a", "1+cu124", self.old)
        self.assertIn("baseline-ambiguous", self.check("a", status=1).stdout)

    def test_version_1_with_a_hash_that_it_kept(self):
        self.write("base", "fatinspect-baseline 1\nlibk.e5f20359.so no-image sm_80 -\n")
        self.check(self.write("libk.e5f20359.so.12", self.old))


class Diffs(IdentityTest):
    def test_adding_a_wheel_loses_nothing_and_makes_up_for_nothing(self):
        for folder, version in (("a", "1"), ("b", "2")):
            self.wheel(folder, f"{version}+cu102", self.old)
            self.wheel(folder, f"{version}+cu124", self.code)
        self.wheel("b", "2+aa", self.code)
        self.assertEqual(self.errors("a", "b", status=0), [])
        self.write(self.wheel("b", "2+cu124", b""), zip_of({"p/other.so": self.old}))
        ((code, path),) = self.errors("a", "b", status=1)
        self.assertEqual((code, path[:11]), ("file-lost", "a/p-1+cu124"))

    def test_a_kernel_does_not_move_to_another_wheel(self):
        both, one = fatbin(ptx(70, kernels="ab")), fatbin(ptx(70, kernels="a"))
        self.wheel("a", "1+cu102", both)
        self.wheel("b", "1+cu102", one)
        self.wheel("b", "1+cu124", both)
        self.assertEqual([code for code, _ in self.errors("a", "b", status=1)], ["kernels-lost"])

    def test_hashes_of_a_wheels_repair(self):
        for side, digest in (("a", "e5f20359"), ("b", "8dd2b5e6")):
            for name in (
                f"libk.{digest}.so.12",
                f"libl-{digest}-{digest}.so",
                f"m-{digest * 4}.dll",
            ):
                self.write(f"{side}/{name}", self.code)
        self.assertEqual(self.tool("diff", "a", "b").stdout, "No difference.\n")
