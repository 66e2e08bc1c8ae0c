"""Hostile names, terminals, full disks and closed pipes."""

import json
import os
import pty
import re
import signal
from xml.etree import ElementTree

from harness import IMAGES, ToolTest, fatbin, image

NASTY = b'\x1b[2J\n"<b>&|`*\\\xff\xc2\x9b\xe2\x80\xae\xc3\xa9'
ESCAPED = '\\x1b[2J\\x0a"<b>&|`*\\\\xff\\xc2\\x9b\\xe2\\x80\\xaeé'


class Names(ToolTest):
    def setUp(self):
        super().setUp()
        name = b"p\x1b\xff<|"
        code = image("cubin_80.fatbin").replace(b"probe", name)
        self.write("d/" + os.fsdecode(NASTY), code)
        self.write("d/" + os.fsdecode(NASTY) + "-cut", code[:-8])

    def test_the_terminal_gets_plain_text(self):
        for command in ([], ["list"], ["kernels"], ["check"]):
            done = self.tool(*command, "d", "--gpu", "H100", status=3)
            self.assertIn(ESCAPED, done.stdout)
            self.assertIn(ESCAPED, done.stderr)
            self.assertNotRegex(done.stdout + done.stderr, "[\x1b\x9b\u202e]")
        for command in ("kernels", "size"):
            self.assertIn("p\\x1b\\xff<|", self.tool(command, "d", status=3).stdout)

    def test_json_keeps_what_it_can(self):
        text = self.tool("kernels", "d", "--json", status=3).stdout
        self.assertNotRegex(text, "[\x1b\x9b\u202e]")
        file = json.loads(text)["files"][0]
        self.assertEqual(file["path"], "d/" + NASTY.decode(errors="backslashreplace"))
        self.assertEqual(file["fatbins"][0]["images"][0]["kernels"][0]["name"], "p\x1b\\xff<|")

    def test_xml_and_markdown(self):
        check = ("check", "d", "--gpu", "H100")
        suite = ElementTree.fromstring(self.tool(*check, "--junit", "-", status=3).stdout)[0]
        self.assertEqual(suite.find("testcase").get("classname"), "d/" + ESCAPED)
        text = self.tool(*check, "--markdown", "-", status=3).stdout
        self.assertEqual([row.count("|") for row in text.splitlines() if "|" in row], [3] * 4)
        without_markup = re.sub(r"</?code>|\*\*[\w :-]+\*\*|\n> ", "", text)
        self.assertNotRegex(without_markup, "[<>`*\\\\\x1b]")


class Destinations(ToolTest):
    def on_terminal(self, *args):
        ours, theirs = pty.openpty()
        self.tool(*args, stdout=theirs)
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal:
            return terminal.read(65536).decode()

    def test_colour_only_on_a_terminal_without_no_color(self):
        args = ("check", IMAGES / "cubin_90.fatbin", "--gpu", "H100")
        self.env.update(TERM="xterm", NO_COLOR="")
        self.assertIn("\x1b[32mworks", self.on_terminal(*args))
        self.assertNotIn("\x1b", self.tool(*args).stdout)
        self.env["NO_COLOR"] = "1"
        self.assertNotIn("\x1b", self.on_terminal(*args))

    def test_a_full_disk_is_an_error(self):
        path = self.write("k", image("cubin_90.fatbin") * 800 + fatbin())
        with open("/dev/full", "w") as full:
            for command in (
                [],
                ["list"],
                ["kernels", "--json"],
                ["extract", "--stdout"],
                ["--help"],
            ):
                self.assertIn(
                    "cannot write", self.tool(*command, path, stdout=full, status=3).stderr
                )
            self.tool("cuobjdump", path, stdout=full, status=1)
        done = self.tool("check", path, "--floor", "9.0", "--junit", "/dev/full", status=3)
        self.assertIn("cannot write /dev/full", done.stderr)

    def test_a_closed_pipe_ends_the_run_quietly(self):
        reader, writer = os.pipe()
        os.close(reader)
        done = self.tool("list", IMAGES / "ptx_75.ptx", stdout=writer, status=-signal.SIGPIPE)
        os.close(writer)
        self.assertEqual(done.stderr, "")
