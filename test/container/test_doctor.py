"""doctor on a container image: its variables, its Python, and the driver that it requires."""

import struct

from containers import IMAGES, image_of, link
from harness import ToolTest, cubin, fatbin

VENV = "opt/venv/lib/python3.11/site-packages"
SYSTEM = "usr/lib/python3/dist-packages"
COMPAT = "usr/local/cuda-12.4/compat"
NVIDIAS = " ".join(
    ["NVIDIA_REQUIRE_CUDA=cuda>=12.4"]
    + [f"brand={brand},driver>=470,driver<471" for brand in ("tesla", "nvidia", "unknown")]
)


class ImageTest(ToolTest):
    def code(self, *archs, toolkit=124, needs=None):
        flags = ["-shared"]
        if needs:
            self.library(needs, flags=("-shared", f"-Wl,-soname,{needs}"))
            flags += ["-Wl,--no-as-needed", needs]
        code = fatbin(*(cubin(arch, toolkit) for arch in archs))
        return self.library("k.so", code, flags=flags).read_bytes()

    def package(self, site, name, library):
        record = f"{name}/k.so,sha256=x,{len(library)}\n"
        return {f"{site}/{name}/k.so": library, f"{site}/{name}-1.0.dist-info/RECORD": record}

    def pythons(self):
        return {
            "usr/bin/python3.11": self.library("python").read_bytes(),
            "usr/bin/python3": link("python3.11"),
            "opt/venv/bin/python3": link("/usr/bin/python3"),
            "opt/venv/pyvenv.cfg": "home = /usr/bin\n",
        }

    def with_compat(self, number="550.54.15"):
        return {
            f"{COMPAT}/libcuda.so.{number}": self.library("driver").read_bytes(),
            f"{COMPAT}/libcuda.so.1": link(f"libcuda.so.{number}"),
            "usr/local/cuda": link("cuda-12.4"),
            "etc/ld.so.cache": b"",
        }

    def found(self, members, gpu="A100", *args, status=0, **settings):
        self.write("i.tar", image_of(members, **settings))
        self.report = self.json("doctor", "i.tar", "--gpu", gpu, *args, status=status)
        return [f"{it['severity']} {it['code']}" for it in self.report["findings"]]

    def notes(self, topic):
        return [fact["note"] for fact in self.report["facts"] if fact["topic"] == topic]


@IMAGES
class Doctor(ImageTest):
    def test_a_saved_image_is_taken_as_it_is(self):
        self.assertEqual(
            self.found({"usr/lib/libk.so": self.code(75)}, status=1), ["error cannot-run"]
        )
        (finding,) = self.report["findings"]
        self.assertEqual(
            (finding["path"], finding["layer"]["number"]), ("i.tar!/usr/lib/libk.so", 1)
        )
        text = self.tool("doctor", "i.tar", "--gpu", "A100", status=1).stdout
        self.assertIn(": /usr/lib/libk.so, from layer 1", text)

    def test_its_own_python_counts_and_the_others_are_named(self):
        members = self.pythons()
        members |= self.package(VENV, "new", self.code(80))
        members |= self.package(SYSTEM, "old", self.code(75))
        for settings in (
            {"Env": ["PATH=/opt/venv/bin:/usr/bin"]},
            {"Cmd": ["/opt/venv/bin/python3"]},
        ):
            self.assertEqual(self.found(members, **settings), [])
            self.assertTrue(any("/" + SYSTEM in note for note in self.notes("unchecked")))
        self.env["PATH"] = "/opt/venv/bin"
        self.assertEqual(self.found(members, status=1), ["error cannot-run"])
        self.assertEqual(self.report["findings"][0]["package"], "old 1.0")

    def test_if_its_python_has_no_gpu_code_the_others_are_examined(self):
        members = self.pythons() | self.package(VENV, "old", self.code(75))
        self.assertEqual(self.found(members, status=1), ["error cannot-run"])

    def test_a_record_under_another_name_is_still_read(self):
        members = self.pythons() | self.package(SYSTEM, "old", self.code(75))
        record = f"{SYSTEM}/old-1.0.dist-info/RECORD"
        members |= {"store/0f3a": members[record], record: link("/store/0f3a")}
        self.found(members, status=1)
        self.assertEqual(self.report["findings"][0]["package"], "old 1.0")

    def test_libraries_are_found_by_its_variables_and_never_by_ours(self):
        members = {"app/k.so": self.code(80, needs="libcudart.so.12")}
        members["cuda/lib/libcudart.so.12"] = (self.folder / "libcudart.so.12").read_bytes()
        members["host"] = link(str(self.folder))
        self.env["LD_LIBRARY_PATH"] = "/cuda/lib"
        for variables in [], [f"LD_LIBRARY_PATH={self.folder}:/host:/../..{self.folder}"]:
            self.assertEqual(
                self.found(members, Env=variables, status=1), ["error missing-library"]
            )
            self.assertIn("Add /cuda/lib to", self.report["findings"][0]["remedy"])
        self.assertEqual(self.found(members, Env=["LD_LIBRARY_PATH=/cuda/lib"]), [])
        self.assertEqual(self.found(members, Env=["LD_LIBRARY_PATH=lib"], WorkingDir="/cuda"), [])

    def test_its_jit_switches_apply(self):
        members = {"app/k.so": self.code(80)}
        self.assertTrue(self.found(members, Env=["CUDA_FORCE_PTX_JIT=1"], status=1))

    def test_the_requirement_is_held_against_the_driver(self):
        members = {"app/k.so": self.code(80, 86, toolkit=111)}
        refused, doubtful = "refuses", "may refuse"
        for gpu, variables, expected in [
            ("A100", [NVIDIAS], []),
            ("A100@550", [NVIDIAS], []),
            ("A100@535", [NVIDIAS], refused),
            ("A100@470.82.01", [NVIDIAS], []),
            ("RTX 3090@470", [NVIDIAS], refused),
            ("sm_86@470", [NVIDIAS], doubtful),
            ("A100@535", [NVIDIAS, "NVIDIA_DISABLE_REQUIRE=true"], []),
            ("A100@535", [NVIDIAS, "NVIDIA_REQUIRE_CUDA=cuda>=12.2"], []),
            ("A100@535", ["CUDA_VERSION=12.4.1"], refused),
            ("A100@535", ["NVIDIA_REQUIRE_DRIVER=driver>=535.100"], doubtful),
            ("A100@535.54.03", ["NVIDIA_REQUIRE_DRIVER=driver>=535.100"], refused),
            ("A100", ["NVIDIA_REQUIRE_ARCH=arch>=8.6"], refused),
            ("A100", ["NVIDIA_REQUIRE_CUDA=cuda=>12"], refused),
        ]:
            with self.subTest(gpu=gpu, variables=variables):
                found = self.found(members, gpu, Env=variables)
                self.assertEqual(found, ["warning container-refused"] if expected else [])
                for finding in self.report["findings"]:
                    self.assertRegex(finding["message"], f"^In its legacy mode, .* {expected} to")
        error = "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.4"
        self.found(members, "A100@535", "--error", error, Env=[NVIDIAS], status=1)
        self.assertEqual(self.report["cause_count"], 1)
        self.assertIn("NVIDIA_DISABLE_REQUIRE=1` may work", self.report["findings"][0]["remedy"])

    def test_the_requirement_is_held_against_the_code(self):
        members = {"app/k.so": self.code(80)}
        found = self.found(members, Env=["NVIDIA_REQUIRE_CUDA=cuda>=11.8"])
        self.assertEqual(found, ["warning requirement-too-low"])
        self.assertIn("cuda>=12.0", self.report["findings"][0]["remedy"])
        self.assertEqual(self.found(members, Env=[NVIDIAS]), [])
        self.assertRegex(self.notes("requirement")[0], "asks for driver 550.*needs driver 525")

    def test_a_bundled_compat_driver_helps_on_a_data_centre_gpu(self):
        members = {"app/k.so": self.code(80, 86)}
        on_path = ["LD_LIBRARY_PATH=/usr/local/cuda/compat"]
        self.assertEqual(self.found(members, "A100@470", status=1), ["error cannot-run"])
        members |= self.with_compat()
        self.assertEqual(self.found(members, "A100@470", Env=on_path), [])
        self.assertEqual(self.found(members, "A100@470", Env=[NVIDIAS]), ["warning compat-driver"])
        self.assertEqual(self.found(members, "A100@570", Env=[NVIDIAS]), [])
        self.assertIn("error cannot-run", self.found(members, "RTX 3090@470", status=1))
        del members["etc/ld.so.cache"]
        self.assertEqual(self.found(members, "A100@470"), ["warning compat-driver"])

    def test_a_compat_driver_serves_only_the_branches_that_it_lists(self):
        members = {"app/k.so": self.code(80)} | self.with_compat()
        members[f"{COMPAT}/libcuda.so.550.54.15"] += b'{"driver":[470,535],"device":[1]}\0'
        self.assertEqual(self.found(members, "A100@470.82.01"), ["warning compat-driver"])
        self.assertEqual(self.found(members, "A100@510.47.03", status=1), ["error cannot-run"])
        on_path = ["LD_LIBRARY_PATH=/usr/local/cuda/compat"]
        self.found(members, "A100@510.47.03", Env=on_path, status=1)
        self.assertRegex(self.report["headline"], "does not support the branch.* 803")

    def test_the_cache_of_an_image_is_made_anew(self):
        def cache(name, path):
            header = b"glibc-ld.so.cache1.1" + struct.pack("<I", 1).ljust(28, b"\0")
            entry = struct.pack("<III12x", 0, 72, 73 + len(name))
            return {"etc/ld.so.cache": header + entry + f"{name}\0{path}\0".encode()}

        members = {"app/k.so": self.code(80)} | self.with_compat()
        stale = cache("libcuda.so.1", "/usr/local/cuda/compat/libcuda.so.1")
        self.assertEqual(self.found(members | stale, "A100@570"), [])
        members = {"app/k.so": self.code(80, needs="libcudart.so.12")}
        members["cuda/libcudart.so.12"] = (self.folder / "libcudart.so.12").read_bytes()
        members |= cache("libcudart.so.12", "/cuda/libcudart.so.12")
        self.assertEqual(self.found(members, status=1), ["error missing-library"])
        self.assertEqual(self.found(members | {"etc/ld.so.conf": "/cuda\n"}), [])

    def test_variables_under_which_no_driver_is_mounted(self):
        for variable, expected in [
            ("NVIDIA_VISIBLE_DEVICES=void", ["warning driver-not-mounted"]),
            ("NVIDIA_DRIVER_CAPABILITIES=utility,video", ["warning driver-not-mounted"]),
            ("NVIDIA_DRIVER_CAPABILITIES=compute,utility", []),
            ("NVIDIA_DRIVER_CAPABILITIES=all", []),
        ]:
            self.assertEqual(self.found({"app/k.so": self.code(80)}, Env=[variable]), expected)

    def test_only_a_variable_that_reaches_the_program_counts(self):
        members = {"app/run": self.code(80, needs="libcudart.so.12")}
        members["cuda/libcudart.so.12"] = (self.folder / "libcudart.so.12").read_bytes()
        members["env/conda-meta/history"] = ""
        members["env/etc/conda/activate.d/cuda.sh"] = "export LD_LIBRARY_PATH=/cuda\n"
        for script, expected in [
            ("LD_LIBRARY_PATH=/cuda /bin/true\nexec /app/run", ["error missing-library"]),
            ("LD_LIBRARY_PATH=/cuda exec /app/run", []),
            ("LD_LIBRARY_PATH=/cuda /app/run\n", []),
            ("(export LD_LIBRARY_PATH=/cuda)\nexec /app/run", ["warning missing-library"]),
            ("(cd /)\nexport LD_LIBRARY_PATH=/cuda\nexec /app/run", []),
            ("conda activate /env\nexec /app/run", []),
        ]:
            with self.subTest(script):
                files = members | {"start.sh": "#!/bin/sh\n" + script}
                status = int(expected == ["error missing-library"])
                found = self.found(files, Entrypoint=["/start.sh"], status=status)
                self.assertEqual(found, expected)

    def test_a_bundled_compat_driver_shadows_the_real_one(self):
        members = {"app/k.so": self.code(80, 86)} | self.with_compat()
        on_path = ["LD_LIBRARY_PATH=/usr/local/cuda/compat"]
        for gpu, variables, expected, words in [
            ("A100@570", on_path, "error", "803"),
            ("RTX 3090@535", on_path, "error", "804"),
            ("RTX 3090@535", [], "warning", "804"),
            ("A100", on_path, "warning", "older real driver"),
        ]:
            found = self.found(members, gpu, Env=variables, status=int(expected == "error"))
            self.assertEqual(found, [f"{expected} compat-driver"])
            self.assertIn(words, self.report["findings"][0]["message"])

    def test_a_compat_driver_that_counts_is_named_beside_the_hosts(self):
        members = {"app/k.so": self.code(80)} | self.with_compat()
        on_path = ["LD_LIBRARY_PATH=/usr/local/cuda/compat"]
        self.found(members, "A100@535", Env=on_path)
        self.assertRegex(self.notes("requirement")[0], "driver 550.* of the host's driver 535")
        self.assertEqual(self.found(members, "A100@550.54.15", Env=on_path), [])
        self.assertEqual(
            self.found(members, "A100@550.90.07", Env=on_path), ["warning compat-driver"]
        )

    def test_what_the_code_needs_does_not_depend_on_the_requirement(self):
        members = {"app/k.so": self.code(120, toolkit=128)}
        self.assertEqual(
            self.found(members, "RTX 5090", Env=["NVIDIA_REQUIRE_CUDA=cuda>=11.8"]), []
        )
        self.assertIn("needs driver 570", self.notes("requirement")[0])

    def test_a_program_counts_wherever_it_lies_and_whatever_its_name(self):
        for name in "app/server", "usr/libexec/run-1.2", "app/model.node", f"{SYSTEM}/x/runner":
            with self.subTest(name):
                members = {name: self.code(75), "app/notes": "text"}
                self.assertEqual(self.found(members, status=1), ["error cannot-run"])

    def test_a_copy_of_the_stub_is_known_unless_the_runtime_replaces_it(self):
        stub = self.library("stub").read_bytes()
        for folder, expected in ("opt/lib", ["error stub-driver"]), ("usr/lib64", []):
            members = {"app/k.so": self.code(80), f"{folder}/libcuda.so.1": stub}
            found = self.found(members, Env=[f"LD_LIBRARY_PATH=/{folder}"], status=len(expected))
            self.assertEqual(found, expected)

    def test_pythons_libraries_serve_only_what_python_loads(self):
        user = self.code(80, needs="libcudart.so.12")
        members = self.pythons()
        members[f"{SYSTEM}/nvidia/lib/libcudart.so.12"] = (
            self.folder / "libcudart.so.12"
        ).read_bytes()
        for name, expected in [
            (f"{SYSTEM}/x/k.so", []),
            ("app/k.cpython-311-x86_64-linux-gnu.so", []),
            ("app/libk.so", ["warning missing-library"]),
            ("app/server", ["error missing-library"]),
        ]:
            status = int(name == "app/server")
            self.assertEqual(self.found(members | {name: user}, status=status), expected)

    def test_an_image_that_hides_all_gpus_is_told_so(self):
        members = {"app/k.so": self.code(80)}
        for value, expected in (
            ("", ["warning no-device"]),
            ("-1", ["warning no-device"]),
            ("0", []),
        ):
            self.assertEqual(self.found(members, Env=[f"CUDA_VISIBLE_DEVICES={value}"]), expected)

    def test_a_pipe_and_a_folder_of_images_are_explained(self):
        self.assertIn(
            "save it to a file", self.tool("doctor", "-", "--gpu", "A100", status=2).stderr
        )
        self.write("d/i.tar", image_of({"app/k.so": self.code(75)}))
        self.assertIn(
            "inside a folder, use `fatinspect check`",
            self.json("doctor", "d", "--gpu", "A100")["conclusion"],
        )


@IMAGES
class Startup(ImageTest):
    """Each Python has a package that cannot run, so the findings tell which were examined."""

    def setUp(self):
        super().setUp()
        old, conda = self.code(75), "opt/conda/envs/ml"
        self.members = self.pythons() | {
            "usr/bin/tini": self.library("tini").read_bytes(),
            "opt/venv/bin/uvicorn": "#!/opt/venv/bin/python3\n",
            "opt/conda/conda-meta/history": "",
            f"{conda}/conda-meta/history": "",
            f"{conda}/bin/python3": link("/usr/bin/python3"),
            "etc/passwd": "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n",
        }
        for name, site in [
            ("system", SYSTEM),
            ("venv", VENV),
            ("conda", f"{conda}/lib/python3.11/site-packages"),
            ("user", "home/app/.local/lib/python3.11/site-packages"),
        ]:
            self.members |= self.package(site, name, old)

    def examined(self, *args, script="", **settings):
        self.found(
            self.members | {"start.sh": "#!/bin/bash\n" + script},
            "A100",
            *args,
            status=1,
            **settings,
        )
        return " ".join(sorted(it["package"].split()[0] for it in self.report["findings"]))

    def test_the_command_is_followed_to_its_python(self):
        for expected, *command in [
            ("system", "python3", "app.py"),
            ("venv", "/opt/venv/bin/uvicorn", "app:app"),
            ("venv", "tini", "--", "/opt/venv/bin/python3"),
            ("venv", "env", "PATH=/opt/venv/bin", "python3"),
            ("venv", "/bin/sh", "-c", "cd /opt && exec venv/bin/python3 app.py >log 2>&1"),
            ("venv", "bash", "-o", "pipefail", "-lc", ". /opt/venv/bin/activate && python3"),
            ("system", "sh", "-c", "echo /opt/venv/bin/python3"),
            ("conda", "conda", "run", "--no-capture-output", "-n", "ml", "python3"),
            ("conda", "bash", "-c", "source activate ml; python3"),
        ]:
            with self.subTest(command):
                self.assertEqual(self.examined(Cmd=command), expected)

    def test_an_entrypoint_script_is_read(self):
        everything = "conda system user venv"
        for expected, script in [
            ("system", 'exec "$@"'),
            ("venv", 'V=/opt/venv\nexport PATH="$V/bin:$PATH"\nexec "$@"'),
            ("conda", 'eval "$(conda shell.bash hook)"\nconda activate ml\nexec "$@"'),
            (everything, 'if [ "$GPU" ]; then . /opt/venv/bin/activate; fi\nexec "$@"'),
            (everything, "case $1 in\n serve) exec /opt/venv/bin/uvicorn;;\nesac"),
            ("system", "/start.sh; /start.sh; . /start.sh"),
        ]:
            with self.subTest(script):
                found = self.examined(script=script, Entrypoint=["/start.sh"], Cmd=["python3"])
                self.assertEqual(found, expected)

    def test_its_user_has_packages_at_home(self):
        for user in "app", "1000:1000":
            self.assertEqual(self.examined(User=user), "system user")

    def test_a_python_can_be_chosen(self):
        self.assertEqual(self.examined("--python", "/opt/venv/bin/python3"), "venv")
        wrong = self.tool("doctor", "i.tar", "--gpu", "A100", "--python", "/no", status=2)
        self.assertIn("i.tar has no Python at '/no'", wrong.stderr)

    def test_a_python_can_be_chosen_without_an_image(self):
        self.write("env/pyvenv.cfg", "home = /usr/bin\n")
        self.write("env/bin/python3", self.members["usr/bin/python3.11"])
        for name, data in self.package(
            "env/lib/python3.11/site-packages", "x", self.code(75)
        ).items():
            self.write(name, data)
        report = self.json("doctor", "--python", "env/bin/python3", "--gpu", "A100", status=1)
        self.assertEqual(report["findings"][0]["package"], "x 1.0")
        self.tool("doctor", "env", "--python", "env/bin/python3", "--gpu", "A100", status=2)
