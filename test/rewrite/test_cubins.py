"""Which cubins `precompile` adds, and that the file still works on the same machines."""

import re
import shlex

from harness import cubin, fatbin, ptx
from precompiling import PrecompileTest, source


class Adding(PrecompileTest):
    def test_ptx_becomes_machine_code(self):
        self.library("k.so", fatbin(cubin(80), source(80, "a")), fatbin(cubin(80), cubin(90)))
        report = self.precompile("k.so", "-o", "out.so")
        self.assertEqual(self.targets("out.so"), ["sm_80 compute_80 sm_90", "sm_80 sm_90"])
        self.assertEqual((report["works"], report["input"]["outcome"]), ("yes", "precompiled"))
        self.assertEqual(report["input"]["new_size"], len(self.read("out.so")))
        self.assertEqual(report["compilers"], [f"ptxas 12.9.7 ({self.ptxas})"])

    def test_other_gpus_keep_what_they_load(self):
        self.library("k.so", fatbin(cubin(80), source(80)))
        self.precompile("k.so")
        verdicts = [self.answer("k.so", gpu)["verdict"] for gpu in ("H100", "A100", "B200")]
        self.assertEqual(verdicts, ["native", "native", "jit"])

    def test_it_compiles_the_ptx_that_the_driver_would_choose(self):
        self.library("k.so", fatbin(source(75), source("90a", "chosen"), source(90), source(100)))
        self.precompile("k.so")
        (call,) = self.calls()
        self.assertIn("// chosen", call["ptx"])
        self.assertEqual(call["arguments"][0], "-arch=sm_90a")
        self.assertTrue(self.targets("k.so")[0].endswith(" sm_90a"))

    def test_ptx_that_is_too_new_for_the_driver_then_runs(self):
        self.library("k.so", fatbin(source(80, version=(8, 8))))
        self.assertEqual(self.answer("k.so", "H100@535")["cuda_error"], 222)
        for place in (["--dry-run"], []):
            (verdict,) = self.precompile("k.so", *place, gpu="H100@535")["verdicts"]
            self.assertEqual((verdict["works"], verdict["works_from_driver"]), ("yes", "525"))
        self.assertEqual(self.images("k.so")[0][-1]["compression"], "lz4")

    def test_a_runtime_that_is_too_new_for_the_driver_cannot_be_mended(self):
        before = self.library("k.so", fatbin(source(80, version=(9, 0)))).read_bytes()
        report = self.precompile("k.so", gpu="H100@550", status=1)
        self.assertIn("still does not work on sm_90", report["input"]["note"])
        self.assertEqual((self.read("k.so"), self.calls()), (before, []))

    def test_without_ptx_the_answer_is_no(self):
        self.library("k.so", fatbin(cubin(75)))
        report = self.precompile("k.so", "--dry-run", status=1)
        self.assertEqual(report["works"], "no")
        self.assertIn("only sm_75", report["input"]["note"])

    def test_without_gpu_code_the_status_is_4(self):
        self.library("k.so")
        self.assertIsNone(self.precompile("k.so", status=4)["works"])

    def test_a_second_run_changes_nothing(self):
        self.library("k.so", fatbin(source(80)))
        self.precompile("k.so")
        once = self.read("k.so")
        self.assertEqual(self.precompile("k.so")["input"]["outcome"], "unchanged")
        self.assertEqual(self.read("k.so"), once)

    def test_the_mark_names_the_compiler_and_survives_slimming(self):
        self.library("k.so", fatbin(source(80, "x" * 9000)))
        self.precompile("k.so")
        self.tool("slim", "k.so", "--gpu", "H100", "--compress", "--in-place")
        ((image,),) = self.images("k.so")
        self.assertRegex(image["made_by"], r"^fatinspect [\d.]+ with ptxas 12\.9\.7$")
        self.assertIn(f"Precompiled for sm_90 by {image['made_by']}", self.tool("k.so").stdout)

    def test_embedded_ptx_stays_and_is_reported(self):
        code = fatbin(source(80))
        self.library("k.so", code, code, section=".rodata")
        report = self.precompile("k.so")
        self.assertEqual((report["works"], report["input"]["outcome"]), ("after-jit", "unchanged"))
        self.assertIn("of PTX still needs JIT on sm_90", report["input"]["note"])

    def test_nvidias_closed_libraries_are_left_unless_asked(self):
        self.library("d/libcublas.so.12", fatbin(source(80)))
        (part,) = self.precompile("d", gpu="B200")["input"]["parts"]
        self.assertEqual((part["outcome"], self.calls()), ("closed", []))
        (part,) = self.precompile("d", "--nvidia", gpu="B200")["input"]["parts"]
        self.assertEqual(part["outcome"], "precompiled")


class Options(PrecompileTest):
    def test_those_that_change_the_code_are_passed_on(self):
        stored = "-maxrregcount=96 -v  --fmad false -O1 -Werror --generate-line-info "
        self.library("k.so", fatbin(source(80, options=stored)))
        self.precompile("k.so")
        (call,) = self.calls()
        self.assertEqual(
            call["arguments"][2:-3],
            ["-maxrregcount=96", "--fmad", "false", "-O1", "--generate-line-info"],
        )

    def test_ptx_with_any_other_is_left_to_the_driver(self):
        for stored in (
            "-o /tmp/x",
            "--options-file=x",
            "--fmad -o",
            "--fmad",
            "-maxrregcount=../x",
            "-g=x",
            "other.ptx",
            "-g " * 60,
        ):
            with self.subTest(stored):
                self.library("k.so", fatbin(source(80, options=stored)), fatbin(source(80, "b")))
                report = self.precompile("k.so")
                self.assertEqual(self.targets("k.so"), ["compute_80", "compute_80 sm_90"])
                self.assertEqual((report["works"], len(self.calls())), ("after-jit", 1))
                self.assertIn("unknown option", report["input"]["note"])


class NoMachineIsWorse(PrecompileTest):
    def test_a_compiler_that_would_lose_older_drivers_is_refused(self):
        before = self.library("k.so", fatbin(source(80))).read_bytes()
        self.ptxas = self.toolkit("13.0")
        note = self.precompile("k.so", status=3)["input"]["note"]
        self.assertIn("driver 525 (CUDA 12.0) cannot load", note)
        self.assertIn("`pip install --no-deps 'nvidia-cuda-nvcc-cu12>=12.0,<13'`", note)
        self.assertEqual(self.read("k.so"), before)
        self.assertIn("add `--gpu sm_90 --driver 580`", note)
        self.precompile("k.so", "--gpu", "sm_90", "--driver", "580")

    def test_a_newer_driver_for_one_gpu_asks_nothing_of_the_others(self):
        self.library("k.so", fatbin(cubin(80), source(80)))
        self.ptxas = self.toolkit("13.0")
        self.precompile("k.so", gpu="H100@580")
        self.assertEqual(self.answer("k.so", "A100@525")["verdict"], "native")
        self.assertEqual(self.answer("k.so", "B200@570")["verdict"], "jit")
        self.assertEqual(self.answer("k.so", "H100@550")["verdict"], "none")
        self.assertEqual(self.json("list", "k.so")["files"][0]["toolkit"], "12.4")

    def test_ptxas_is_not_named_as_the_toolkit_once_the_original_code_is_gone(self):
        self.write("k.fatbin", fatbin(cubin(80), source(80)))
        self.ptxas = self.toolkit("13.0")
        self.precompile("k.fatbin", gpu="H100@580")
        self.tool("slim", "k.fatbin", "--gpu", "H100@580", "--in-place")
        self.assertEqual(self.targets("k.fatbin"), ["sm_90"])
        self.assertIsNone(self.json("list", "k.fatbin")["files"][0]["toolkit"])
        self.assertEqual(self.answer("k.fatbin", "H100@580")["verdict"], "native")
        self.assertEqual(self.answer("k.fatbin", "H100@550")["verdict"], "none")

    def test_the_drivers_of_later_gpus_that_would_take_the_cubin_count(self):
        self.library("k.so", fatbin(source(75)))
        self.ptxas = self.toolkit("13.0")
        note = self.precompile("k.so", gpu="A100@580", status=3)["input"]["note"]
        self.assertIn("add `--gpu sm_86,sm_89 --driver 580`", note)
        note = self.precompile("k.so", gpu="B200@580", status=3)["input"]["note"]
        self.assertIn("add `--gpu sm_103 --driver 580`", note)

    def test_the_oldest_of_several_named_drivers_counts(self):
        self.library("k.so", fatbin(source(80)))
        self.ptxas = self.toolkit("13.0")
        note = self.precompile("k.so", gpu="H100@580,H100@550", status=3)["input"]["note"]
        self.assertIn("driver 550 (CUDA 12.4) cannot load", note)

    def test_a_later_gpu_with_better_ptx_gets_a_cubin_from_that(self):
        self.library("k.so", fatbin(source(75, "older"), source(86, "newer")))
        self.precompile("k.so", gpu="A100")
        made = {call["arguments"][0]: "newer" in call["ptx"] for call in self.calls()}
        self.assertEqual(made, {"-arch=sm_80": False, "-arch=sm_86": True})

    def test_if_that_cannot_be_compiled_the_fatbin_stays(self):
        self.library("k.so", fatbin(source(75), source(86, options="--new-option")))
        self.assertEqual(self.precompile("k.so", gpu="A100")["works"], "after-jit")
        self.assertEqual(self.targets("k.so"), ["compute_75 compute_86"])

    def test_a_file_stays_whole_if_ptxas_refuses_any_of_it(self):
        for word, expected in (
            ("BROKEN", "failed on fatbin 1 for sm_90: ptxas in.ptx, line 7; error"),
            ("MISLABEL", "for fatbin 1 is wrong: it is for sm_91"),
        ):
            path = self.library("k.so", fatbin(source(80)), fatbin(source(80, word)))
            before = path.read_bytes()
            self.assertIn(expected, self.precompile("k.so", status=3)["input"]["note"])
            self.assertEqual(self.read("k.so"), before)

    def test_a_cubin_that_lacks_a_kernel_is_not_used(self):
        self.library("k.so", fatbin(ptx(80, (8, 0), kernels=("probe", "other"))))
        self.assertIn("lacks the kernel other", self.precompile("k.so", status=3)["input"]["note"])


class Links(PrecompileTest):
    def test_separately_compiled_code_is_compiled_and_linked(self):
        inputs = [fatbin(cubin(80), source(80, word, options="--compile-only ")) for word in "ab"]
        self.linked_library("k.so", fatbin(cubin(80)), *inputs)
        self.assertEqual(self.answer("k.so", "H100")["verdict"], "jit")
        self.precompile("k.so")
        self.assertEqual(self.answer("k.so", "H100", "--disable-jit")["verdict"], "native")
        *compiled, link = self.calls()
        self.assertEqual([call["arguments"].count("--compile-only") for call in compiled], [1, 1])
        self.assertEqual((link["name"], link["arguments"][0]), ("nvlink", "-arch=sm_90"))
        self.assertEqual(self.targets("k.so"), ["sm_80 compute_80"] * 2 + ["sm_80 sm_90"])

    def test_an_input_that_has_a_cubin_is_linked_as_it_is(self):
        self.linked_library("k.so", fatbin(cubin(80)), fatbin(cubin(90)), fatbin(source(80)))
        self.precompile("k.so")
        _, link = self.calls()
        self.assertEqual(sum(word.startswith("../") for word in link["arguments"]), 2)

    def test_a_link_needs_nvlink_of_the_same_release(self):
        self.linked_library("k.so", fatbin(cubin(80)), fatbin(source(80)))
        self.ptxas = self.toolkit("12.8", names=["ptxas"])
        note = self.precompile("k.so", status=3)["input"]["note"]
        self.assertIn("has no nvlink of the same release. Run `conda install", note)

    def test_input_for_a_link_that_is_yet_to_come_stays(self):
        self.library("k.o", fatbin(source(80)), section="__nv_relfatbin", flags=["-c"])
        result = self.precompile("k.o")["input"]
        self.assertEqual(result["outcome"], "unchanged")
        self.assertIn("only in the linked file", result["note"])


class Retargeting(PrecompileTest):
    def test_it_is_offered_but_not_done_unasked(self):
        self.library("k.so", fatbin(source("90a")))
        note = self.precompile("k.so", gpu="RTX 5090", status=1)["input"]["note"]
        self.assertIn("--retarget tries", note)
        self.assertEqual(self.calls(), [])

    def test_the_suffix_goes_and_the_number_stays(self):
        self.library("k.so", fatbin(source("90a")))
        arguments = ("k.so", "--gpu", "RTX 5090", "--retarget", "--in-place", "--ptxas", self.ptxas)
        self.assertIn("never ran on these GPUs", self.tool("precompile", *arguments).stdout)
        (call,) = self.calls()
        self.assertIn(".target sm_90 \n", call["ptx"])
        self.assertEqual(call["arguments"][0], "-arch=sm_120")
        self.assertTrue(self.images("k.so")[0][-1]["made_by"].endswith(", retargeted"))

    def test_what_ptxas_refuses_stays_as_it_was(self):
        self.library("k.so", fatbin(source("90a")), fatbin(source("90a", "wgmma")))
        done = self.precompile("k.so", "--retarget", gpu="RTX 5090", status=1)
        self.assertEqual((done["input"]["retargeted"], done["input"]["refused"]), (1, 1))
        self.assertEqual(self.targets("k.so"), ["compute_90a sm_120", "compute_90a"])

    def test_a_refused_kernel_does_not_become_an_intended_gap(self):
        refused = source("90a", "wgmma").replace(b"probe", b"other")
        self.library("k.so", fatbin(source("90a")), fatbin(refused))
        report = self.precompile("k.so", "--retarget", gpu="B200", status=1)
        self.assertEqual(report["works"], "unsure")
        self.tool("check", "k.so", "--gpu", "B200", status=1)

    def test_a_lack_of_memory_is_no_refusal(self):
        self.library("k.so", fatbin(source("90a", "NO_ROOM")))
        self.precompile("k.so", "--retarget", gpu="RTX 5090", status=3)

    def test_ptx_that_the_driver_would_compile_comes_first(self):
        self.library("k.so", fatbin(source(80, "plain"), source("90a")))
        self.precompile("k.so", "--retarget", gpu="B200")
        self.assertIn("// plain", self.calls()[0]["ptx"])

    def test_a_dry_run_cannot_tell(self):
        self.library("k.so", fatbin(source("90a")))
        report = self.precompile("k.so", "--retarget", "--dry-run", gpu="B200", status=1)
        self.assertEqual(report["works"], "unsure")


class Advice(PrecompileTest):
    def test_each_command_gives_a_command_that_mends_the_file(self):
        for command, status, gpu in (
            ((), 0, "H100"),
            (("check",), 1, "H100@535"),
            (("doctor",), 1, "H100@535"),
        ):
            with self.subTest(command):
                self.library("d/it's.so", fatbin(source(80, version=(8, 8))))
                shown = self.tool(
                    *command, "d" if command else "d/it's.so", "--gpu", gpu, status=status
                )
                words = shlex.split(re.search(r"`fatinspect (precompile .*?)`", shown.stdout)[1])
                self.tool(*words, "--ptxas", self.ptxas)
                self.assertEqual(self.answer("d/it's.so", gpu)["verdict"], "native")

    def test_the_summary_of_many_files_offers_it(self):
        for name in "ab":
            self.library(f"d/{name}.so", fatbin(cubin(80), source(80)))
        self.assertIn("fatinspect precompile", self.tool("d", "--gpu", "H100").stdout)
        self.assertNotIn("precompile", self.tool("d", "--gpu", "A100").stdout)

    def test_no_jit_offers_it_only_for_a_file_that_it_would_change(self):
        for name, is_offered in ("k.so", True), ("libcublas.so.12", False):
            self.library(name, fatbin(cubin(80), source(80)))
            text = self.tool("check", name, "--gpu", "H100", "--no-jit", status=1).stdout
            self.assertEqual("fatinspect precompile" in text, is_offered)

    def test_a_driver_that_is_too_old_for_an_added_cubin_is_told_so(self):
        self.library("k.so", fatbin(cubin(80), source(80)))
        self.ptxas = self.toolkit("13.0")
        self.precompile("k.so", gpu="H100@580")
        answer = self.answer("k.so", "H100@535")
        self.assertIn("precompiled with CUDA 13.0", answer["why"])
        self.assertIn("reinstall the original", answer["advice"])
        self.assertIsNone(answer["cuda_error"])

    def test_it_is_not_offered_where_it_would_not_serve(self):
        new = fatbin(source(80, version=(8, 8)))
        self.library("embedded.so", new, section=".rodata")
        self.library("libcublas.so.12", new)
        self.library("runtime.so", fatbin(source(80, version=(9, 0))))
        self.write("driver.fatbin", fatbin(source(80, version=(9, 0))))
        self.write("bare.ptx", ptx(80, (8, 8))[64:])
        for name in ("embedded.so", "libcublas.so.12", "runtime.so", "driver.fatbin", "bare.ptx"):
            advice = self.answer(name, "H100@535")["advice"]
            self.assertIn("driver", advice)
            self.assertNotIn("precompile", advice, name)
