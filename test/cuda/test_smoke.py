"""The launcher, against a fake driver that replays recorded results and misbehaves on request."""

import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

from harness import IMAGES, TOOL, ToolTest, image
from replay import LAUNCH, check_launches, check_loads

GOOD = IMAGES / "cubin_90.fatbin"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return True
        time.sleep(0.01)
    return False


class Smoke(ToolTest):
    def setUp(self):
        super().setUp()
        self.fake_driver()

    def three_fatbins(self):
        names = ("cubin_90.fatbin", "cubin_90a.fatbin", "ptx_75.fatbin")
        return self.library("lib.so", *map(image, names))

    def fatbins(self, *args, **options):
        return self.json("smoke", *args, **options)["runs"][0]["files"][0]["fatbins"]

    def outcomes(self, *args, **options):
        return [fatbin["outcome"] for fatbin in self.fatbins(*args, **options)]

    def test_recorded_loads(self):
        check_loads(self, "load")
        check_loads(self, "force_ptx_jit", CUDA_FORCE_PTX_JIT="1")
        check_loads(self, "disable_ptx_jit", CUDA_DISABLE_PTX_JIT="1")

    def test_recorded_launches(self):
        check_launches(self)

    def test_a_pass_runs_only_our_probe_and_says_what_it_does_not_prove(self):
        text = self.tool("smoke", self.three_fatbins()).stdout
        self.assertIn("3 kernels in 3 fatbins: 3 rehearsed; all as predicted", text)
        self.assertIn("It does not show", text)
        launched = [event for event, _ in self.driver_events() if event != "context"]
        self.assertEqual(launched, ["fatinspect_probe"] * 2)

    def test_attributes_come_from_the_driver(self):
        attributes = self.fatbins(GOOD)[0]["kernels"][0]["attributes"]
        self.assertEqual((attributes["registers"], attributes["arch"]), (104, 106))

    def test_a_fault_is_charged_to_its_fatbin_and_the_run_goes_on(self):
        library = self.three_fatbins()
        for action, outcome in [("crash", "crashed"), ("hang", "timed-out"), ("stick", "failed")]:
            with self.subTest(action):
                self.fake_driver(fault=f"{action} cubin_90.fatbin")
                limit = ["--timeout", "5"] if action == "hang" else []
                found = self.outcomes(library, "--jobs", "1", *limit, status=1)
                self.assertEqual(found, [outcome, "verified", "verified"])
        self.fake_driver(fault="crash cubin_90a.fatbin")
        self.assertIn("the worker crashed", self.tool("smoke", library, status=1).stdout)

    def test_a_broken_gpu_or_compiler_is_not_blamed_on_the_file(self):
        for fault, words in [
            ("miscompute probe", "wrong result"),
            ("refuse probe-ptx", "JIT compiler is broken"),
            ("crash probe", "crashed on our own probe"),
            ("refuse context", "cannot create a context"),
            ("crash context", "crashed at startup"),
        ]:
            with self.subTest(fault):
                self.fake_driver(fault=fault)
                done = self.tool("smoke", self.three_fatbins(), status=5)
                self.assertIn(words, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_disagreements_are_loud_and_never_allowed(self):
        self.fake_driver(fault="refuse cubin_90.fatbin")
        text = self.tool("smoke", GOOD, "--allow", "partial,unknown,no-image", status=1).stdout
        self.assertIn("DISAGREEMENT fatbin 0", text)
        self.assertIn("predicted: native; driver: error 200", text)
        self.fake_driver(fault="rename cubin_90.fatbin")
        self.assertIn("predicted: no such kernel", self.tool("smoke", GOOD, status=1).stdout)
        self.fake_driver(gpus="80", fault="")
        self.assertIn("DISAGREEMENT", self.tool("smoke", GOOD, status=1).stdout)

    def test_gaps_pass_or_fail_as_in_check(self):
        library = self.library("lib.so", image("cubin_90.fatbin"), image("cubin_80.fatbin"))
        strict = ("--deny", "specialised")
        for options, status in [([], 0), (["--allow", "specialised"], 0), (strict, 1)]:
            self.tool("check", library, *options, status=status)
            self.tool("smoke", library, *options, status=status)
        self.assertEqual(self.outcomes(library), ["verified", "allowed-gap"])
        self.assertEqual(self.outcomes(library, *strict, status=1), ["verified", "gap"])
        text = self.tool("smoke", library, *strict, status=1).stdout
        self.assertIn("- probe: 1 kernel in 1 fatbin", text)
        self.tool("smoke", library, "--deny", "stub", status=2)
        self.tool("smoke", library, "--allow", "everything", status=2)

    def test_a_kernel_that_the_chosen_image_lacks(self):
        kernels = self.fatbins(IMAGES / "cubin-other_90+ptx_80.fatbin", status=1)[0]["kernels"]
        found = [(k["name"], k["stage"], k["predicted"]["reason"]) for k in kernels]
        self.assertIn(("probe", "none", "kernel-missing"), found)
        self.assertFalse(any(kernel["disagrees"] for kernel in kernels))

    def test_a_refused_rehearsal_fails(self):
        self.tool("smoke", IMAGES / "cluster_2.fatbin")
        kernel = self.fatbins(IMAGES / "cluster_32.fatbin", status=1)[0]["kernels"][0]
        self.assertEqual((kernel["stage"], kernel["cuda_error"]), ("loaded", 912))
        self.assertEqual((kernel["outcome"], kernel["disagrees"]), ("gap", False))

    def test_the_jit_log_is_shown_as_plain_text(self):
        text = self.tool("smoke", IMAGES / "ptx-broken_80.fatbin", status=1).stdout
        self.assertIn("JIT log: ptxas fatal   : <fake> log\\x1b[2J\n", text)

    def test_an_old_driver_gets_our_list_of_names(self):
        self.fake_driver("fake_old_libcuda", version=12020)
        fatbin = self.fatbins(IMAGES / "cubin_90_120.fatbin")[0]
        self.assertIsNone(fatbin["driver_kernel_count"])
        self.assertEqual(
            [(k["name"], k["stage"]) for k in fatbin["kernels"]], [("probe", "rehearsed")]
        )

    def test_a_toolkit_that_the_runtime_would_refuse_fails_although_it_loads(self):
        self.fake_driver(version=12080)
        self.assertEqual(self.outcomes(IMAGES / "cubin_90_130@none.fatbin", status=1), ["gap"])

    def test_all_devices(self):
        self.fake_driver(gpus="90,90")
        runs = self.json("smoke", GOOD, "--device", "all")["runs"]
        self.assertEqual([run["name"] for run in runs], ["Fake GPU 0", "Fake GPU 1"])
        self.tool("smoke", GOOD, "--device", "2", status=5)

    def test_the_result_is_the_same_with_several_workers(self):
        library = self.three_fatbins()
        alone = self.json("smoke", library, "--jobs", "1")
        self.assertEqual(self.json("smoke", library, "--jobs", "3"), alone)

    def test_match(self):
        library = self.library("lib.so", image("cubin_90.fatbin"), image("cubin-other_90.fatbin"))
        self.assertEqual([f["index"] for f in self.fatbins(library, "--match", "OTH")], [1])
        self.tool("smoke", library, "--match", "nothing", status=2)

    def test_a_device_link_is_loaded_with_its_inputs(self):
        library = self.linked_library("lib.so", image("cubin_80.fatbin"), image("ptx_75.fatbin"))
        (fatbin,) = self.fatbins(library)
        self.assertEqual(
            (fatbin["outcome"], fatbin["predicted"]["reason"]), ("verified", "relinked")
        )
        self.assertEqual([kernel["name"] for kernel in fatbin["kernels"]], ["probe"])
        self.assertIn("input", [event for event, _ in self.driver_events()])
        self.assertIn("start with: 01000000", self.tool("smoke", library, *LAUNCH).stdout)

    def test_a_link_is_not_loaded_where_ptx_was_too_new_before(self):
        for ptx, status, processes in (("ptx_75.fatbin", 0, 1), ("ptx_80_9.2.fatbin", 1, 2)):
            (self.folder / ".driver" / "log").unlink(missing_ok=True)
            fatbins = (image("cubin_80.fatbin"), image(ptx))
            libraries = [self.linked_library(name, *fatbins) for name in ("a.so", "b.so")]
            self.tool("smoke", "--jobs", "1", *libraries, status=status)
            linkers = {pid for event, pid in self.driver_events() if event == "input"}
            self.assertEqual(len(linkers), processes)

    def test_an_old_driver_cannot_show_a_second_link(self):
        self.fake_driver("fake_old_libcuda")
        library = self.linked_library("lib.so", image("cubin_80.fatbin"), image("ptx_75.fatbin"))
        (fatbin,) = self.fatbins(library, status=1)
        self.assertEqual((fatbin["outcome"], fatbin["disagrees"]), ("unverified", False))
        self.assertIn("needs driver 525 or later", self.tool("smoke", library, status=1).stdout)
        self.assertEqual(self.outcomes(library, "--allow", "relinked"), ["allowed-gap"])

    def test_embedded_code_and_linker_input(self):
        self.assertEqual(
            self.outcomes(self.library("e.so", GOOD.read_bytes(), section=".rodata")), ["verified"]
        )
        unlinked = self.library("r.o", GOOD.read_bytes(), section="__nv_relfatbin", flags=["-c"])
        self.assertIn("link it first", self.tool("smoke", unlinked, status=4).stderr)

    def test_a_launch_is_checked_against_the_parameters(self):
        for wrong, words in [
            (LAUNCH[:-2], "takes 1 argument (of 8 bytes), not 0"),
            ([*LAUNCH[:-1], "i32:1"], "takes 8 bytes, but the value given has 4"),
            ([*LAUNCH[:-1], "f32:1.5"], "has 4"),
            ([*LAUNCH[:-1], "hex:00ff"], "has 2"),
            ([*LAUNCH[:-1], "i8:128"], "VALUE must fit"),
            ([*LAUNCH[:-1], "u64:-1"], "VALUE must fit"),
            (LAUNCH[:2], "needs --grid"),
            (LAUNCH[2:], "needs --launch"),
            (["--launch", "absent", *LAUNCH[2:]], "no kernel is named"),
        ]:
            with self.subTest(wrong):
                self.assertIn(words, self.tool("smoke", GOOD, *wrong, status=2).stderr)
        done = self.tool("smoke", IMAGES / "cluster_2.fatbin", *LAUNCH[:-2], status=2)
        self.assertIn("must be a multiple of 2", done.stderr)
        self.assertNotIn("probe", [event for event, _ in self.driver_events()])
        self.assertIn("start with: 01000000", self.tool("smoke", GOOD, *LAUNCH).stdout)

    def test_junit(self):
        self.fake_driver(fault="crash cubin_90a.fatbin")
        names = ("cubin_90.fatbin", "cubin_90a.fatbin", "ptx-broken_80.fatbin", "cubin_80.fatbin")
        library = self.library("lib.so", *map(image, names))
        done = self.tool("smoke", library, "--allow", "specialised", "--junit", "-", status=1)
        suite = ElementTree.fromstring(done.stdout)[0]
        tags = [[child.tag for child in case] for case in suite]
        self.assertEqual(tags, [[], ["error"], ["failure"], ["failure"], ["skipped"]])
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("5", "2"))

    def test_bad_inputs(self):
        self.tool("smoke", self.library("host.so"), status=4)
        self.tool("smoke", self.write("cut.fatbin", GOOD.read_bytes()[:-1]), GOOD, status=3)
        spoilt = self.json("smoke", IMAGES / "cubin_90+ptx_80@first-spoilt.fatbin", status=3)
        self.assertEqual(spoilt["runs"][0]["files"][0]["status"], "damaged")

    def test_no_worker_outlives_the_launcher(self):
        self.fake_driver(fault="hang cubin_90.fatbin")
        for number in (signal.SIGINT, signal.SIGKILL):
            with self.subTest(number):
                (self.folder / ".driver" / "log").unlink(missing_ok=True)
                launcher = subprocess.Popen(
                    [TOOL, "smoke", self.three_fatbins()],
                    env=self.env,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                )
                self.assertTrue(wait_until(lambda: "hang" in dict(self.driver_events())))
                launcher.send_signal(number)
                self.assertEqual(launcher.wait(), -number)
                self.assertTrue(
                    wait_until(lambda: not any(is_running(pid) for _, pid in self.driver_events()))
                )
