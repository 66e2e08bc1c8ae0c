"""Fleets, and the reports for people: the matrix, Markdown and the page."""

import browser
from harness import BUILT, ToolTest, cubin, fatbin, ptx
from test_cuobjdump import from_source

FLEET = """name, driver_version
Tesla T4, 535.104.05
Tesla T4, 535.104.05
NVIDIA A100-SXM4-80GB, 535.104.05
NVIDIA H100 80GB HBM3, 535.104.05
NVIDIA H100 80GB HBM3, 580.65.06
"""


class Fleets(ToolTest):
    def setUp(self):
        super().setUp()
        self.write("fleet.csv", FLEET)
        self.library("a.so", fatbin(cubin(80, 122), ptx(80, (8, 4))))
        self.library("b.so", fatbin(ptx(75)))

    def test_machines_that_fare_alike_share_a_column(self):
        text = self.tool("check", "a.so", "b.so", "--fleet", "fleet.csv", status=1).stdout
        self.assertRegex(
            text,
            r"a\.so +does not work: no-image +works +does not work: ptx-too-new +works after JIT\n",
        )
        self.assertIn("(1) 2 x Tesla T4@535\n", text)
        text = self.tool("b.so", "--fleet", "fleet.csv").stdout
        self.assertRegex(text, r"On 2 x Tesla T4@535, .*80GB@535: works after JIT")

    def test_as_a_spreadsheet_saves_it(self):
        def gpus(data):
            found = self.json("list", "b.so", "--fleet", self.write("f.csv", data))["gpus"]
            return [(gpu["gpu"], gpu["driver"], gpu["fleet_count"]) for gpu in found]

        clean = "name, driver_version\nH100, 580.65.06\nH100, 580.65.06\n"
        self.assertEqual(gpus(clean), [("sm_90", "13.0", 2)])
        for data in (
            clean.replace("H100,", "NVIDIA\xa0H100,"),
            "\ufeffname,driver_version,note\nH100,580.65.06,a;b\n" * 2,
            clean.title().replace(", ", ","),
            clean.replace(", ", ";").replace("\n", "\r\n") + ";\r\n",
            clean.replace(", ", "\t").encode("utf-16"),
            clean.replace("H100", '"H100"').encode("utf-8-sig"),
            "name, compute_cap, driver_version\n" + "NVIDIA Graphics Device, 9.0, 580.65.06\n" * 2,
        ):
            self.assertEqual(gpus(data), gpus(clean), data)
        self.write("f.csv", "name,compute_cap,driver_version\nV100,7.5,580\n")
        self.assertIn("V100 is sm_70", self.tool("b.so", "--fleet", "f.csv", status=2).stderr)

    def test_every_command_that_judges_takes_one(self):
        for *command, status in (
            ("list", "b.so", 0),
            ("kernels", "b.so", 0),
            ("check", "b.so", 0),
            ("diff", "b.so", "a.so", 1),
            ("doctor", ".", 1),
            ("slim", "a.so", "--dry-run", 0),
        ):
            gpus = self.json(*command, "--fleet", "fleet.csv", status=status)["gpus"]
            found = [(gpu["gpu"], gpu["driver"], gpu["fleet_count"]) for gpu in gpus]
            self.assertEqual(found[::3], [("sm_75", "12.2", 2), ("sm_90", "13.0", 1)], command)

    def test_other_columns_and_hosts(self):
        self.write("fleet.csv", "n1: index, driver_version, name\r\nn1: 0, 550.54.15, Tesla T4\r\n")
        (gpu,) = self.json("b.so", "--fleet", "fleet.csv")["gpus"]
        self.assertEqual((gpu["gpu"], gpu["driver"]), ("sm_75", "12.4"))

    def test_no_machine_is_skipped(self):
        for text, message in (
            (FLEET + "NVIDIA-SMI has failed\n", "fleet.csv: line 7: "),
            ("Radeon VII, 535.104.05\n", "fleet.csv: line 1: "),
            ("name, driver_version\n", "lists no GPU"),
        ):
            self.write("fleet.csv", text)
            self.assertIn(message, self.tool("b.so", "--fleet", "fleet.csv", status=2).stderr)


class Markdown(ToolTest):
    def markdown(self, *args, status):
        return self.tool(*args, "--markdown", "-", status=status).stdout

    def test_the_matrix_comes_first_on_a_pass_too(self):
        self.library("k.so", fatbin(cubin(80), ptx(80)))
        self.assertEqual(
            self.markdown("check", "k.so", "-gA100,A10,H100", status=0),
            "### fatinspect check: passed\n\n"
            "- :white_check_mark: On A100, A10: **works, from driver 525**\n"
            "- :white_check_mark: On H100 (sm_90): **works after JIT of 104 B of PTX, from "
            "driver 525**\n\n|  | A100, A10 | H100 |\n|---|---|---|\n| <code>k.so</code> | "
            ":white_check_mark: works | :white_check_mark: works after JIT |\n",
        )

    def test_each_remedy_once_and_the_details_folded(self):
        for number in range(8):
            self.write(f"d/{number}.fatbin", fatbin(ptx(80, kernels=[f"k{number}"])))
        text = self.markdown("check", "d", "-gT4", status=1)
        self.assertEqual((text.count("**no-image**"), text.count("**Do:**")), (8, 1))
        self.assertIn("<details><summary>3 more of this kind", text)

    def test_it_fits_in_a_comment_whatever_the_input(self):
        odd = "@*" * 100
        for number in range(300):
            entry = ptx(50 + number % 5 * 10, (8, number % 8), [f"k{number}" + "$" * 900])
            self.write(f"{odd}{number}", fatbin(from_source(entry, f"{odd}{number}.cu".encode())))
        files = sorted(path.name for path in self.folder.iterdir())
        self.write("one", fatbin(ptx(50)))
        gpus = ("-gall", "-gH100@525,A100@470,T4@535")
        for command in (["check", *files, "--no-jit", "--max-stack=0"], ["diff", ".", "one"]):
            text = self.markdown(*command, *gpus, status=1)
            self.assertLess(len(text.encode()), 65536)
            self.assertEqual(text.count("<details>"), text.count("</details>"))
            self.assertNotIn("@*", text)


class Page(ToolTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = browser.start()
        cls.addClassCleanup(cls.browser.quit)

    def show(self, *args, status=0):
        self.tool(*args, "--html", "page.html", status=status)
        browser.open_page(self.browser, self.folder / "page.html")

    def text(self, name):
        return self.browser.find_element("id", name).text

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])
        loads = self.browser.execute_script("return performance.getEntriesByType('resource')")
        self.assertEqual(loads, [])

    def test_each_command_writes_one(self):
        lean, heavy = BUILT / "budget_lean.fatbin", BUILT / "budget_heavy.fatbin"
        for command in (
            [heavy],
            ["size", heavy],
            ["check", heavy, "-gH100"],
            ["diff", lean, heavy],
        ):
            self.show(*command)
            self.assertIn("works, from driver", self.text("answer"))
            self.assertIn("works", self.text("matrix"))
            self.assertIn("demo::unbounded", self.text("kernels"))
            self.assertRegex(self.text("treemap"), r"(?m)^[\d.]+ kB bounded\(")
        self.assertIn("largest block 1024 to 512", self.text("changes"))

    def test_the_keyboard_reaches_a_kernel(self):
        from selenium.webdriver import Keys

        long = "st.global.u32 [0], 1;\n" * 50
        self.library("d/small.so", fatbin(from_source(ptx(80, kernels=["tiny"]), b"s.cu")))
        self.library(
            "d/large.so", fatbin(from_source(ptx(80, (7, 0), ["ka", "kb"], long), b"l.cu"))
        )
        self.show("size", "d")

        def focus_after(*keys):
            return browser.press(self.browser, *keys).get_attribute("aria-label")

        self.assertRegex(focus_after(Keys.TAB), "^large.so")
        self.assertRegex(focus_after(Keys.RIGHT, Keys.ENTER), "^s.cu")
        self.assertRegex(focus_after(Keys.ESCAPE), "^large.so")
        browser.press(self.browser, "/", "KB l.cu")
        self.assertEqual(self.text("found"), "1 kernel")
        self.assertIn("kb l.cu compute_80", self.text("kernels"))

    def test_thousands_of_files_are_grouped_by_name(self):
        for number in range(300):
            self.write(f"d/{'gemm' if number % 3 else 'scan'}_{number}.fatbin", fatbin(ptx(80)))
        self.show("size", "d")
        tiles = self.browser.find_elements("class name", "tile")
        self.assertEqual([tile.get_attribute("title")[:6] for tile in tiles], ["gemm_*", "scan_*"])

    def test_names_stay_text(self):
        name = "</script><img src=x onerror=alert(1)><!--"
        entry = from_source(ptx(80), name.replace("/", "").encode())
        self.write(f"d/{name}", fatbin(entry))
        self.write("d/other", fatbin(ptx(70)))
        self.show("check", "d", "-gT4", status=1)
        for part in ("matrix", "findings", "kernels"):
            self.assertIn("<img src=x onerror=alert(1)>", self.text(part))
        self.assertEqual(self.browser.find_elements("tag name", "img"), [])
