"""Types into real shells, presses Tab, and reads back the line."""

import os
import pty
import re
import select
import shutil
import subprocess

from harness import ROOT, TOOL, ToolTest

SCRIPTS = ROOT / "tools" / "completion"


class Cases:
    def setUp(self):
        super().setUp()
        if not shutil.which(self.shell[0]):
            self.skipTest(f"{self.shell[0]} is not installed")
        self.write("libfoo.so", "")
        self.write("cubins/a", "")
        self.write(".functions/_fatinspect", (SCRIPTS / "fatinspect.zsh").read_text())
        path = f"{TOOL.parent}:{self.env['PATH']}"
        self.env.update(PATH=path, HOME=str(self.folder), TERM="dumb", INPUTRC=os.devnull)
        self.terminal, inner = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), inner)
        shell = subprocess.Popen(
            self.shell, cwd=self.folder, env=self.env, start_new_session=True, **streams
        )
        os.close(inner)
        self.addCleanup(os.close, self.terminal)
        self.addCleanup(shell.wait)
        self.addCleanup(shell.kill)
        self.type(f"{self.start}; PS1='rea''dy>'\n", "ready>")

    def type(self, keys, awaited):
        os.write(self.terminal, keys.encode())
        seen = ""
        while not (found := re.search(awaited, seen, re.DOTALL)):
            self.assertTrue(select.select([self.terminal], [], [], 60)[0], seen)
            seen += os.read(self.terminal, 4096).decode(errors="replace")
        return found

    def complete(self, line):
        """Tab, then Ctrl-A to turn the line into the arguments of an echo."""
        return self.type(f"{line}\t\x01echo RES''ULT \n", r"RESULT ([^\r\n]*).*ready>")[1]

    def test_every_command_of_the_help(self):
        listing = self.tool("--help").stdout.split("\nCommands")[1].split("\n\n")[0]
        commands = [line.split()[0] for line in listing.splitlines()[1:]]
        self.assertIn("extract", commands)
        for command in commands:
            self.assertEqual(self.complete(f"fatinspect {command[:-1]}"), f"fatinspect {command}")

    def test_options_follow_the_command(self):
        self.assertEqual(self.complete("fatinspect --dri"), "fatinspect --driver")
        self.assertEqual(self.complete("fatinspect extract --std"), "fatinspect extract --stdout")
        self.assertEqual(self.complete("fatinspect list --std"), "fatinspect list --std")
        self.assertEqual(
            self.complete("fatinspect x --max-dem"), "fatinspect x --max-demangled-size"
        )

    def test_files_are_operands(self):
        for start in ("fatinspect", "fatinspect list", "fatinspect list --json"):
            self.assertEqual(self.complete(f"{start} libf"), f"{start} libfoo.so")

    def test_only_some_options_take_a_path(self):
        self.assertRegex(self.complete("fatinspect extract -o cub"), "-o cubins/?$")
        self.assertEqual(self.complete("fatinspect list --gpu libf"), "fatinspect list --gpu libf")


class Bash(Cases, ToolTest):
    shell = ("bash", "--norc", "--noprofile", "-i")
    start = f"source '{SCRIPTS}/fatinspect.bash'"


class Zsh(Cases, ToolTest):
    shell = ("zsh", "-f", "-i")
    start = "bindkey -e; fpath=(~/.functions $fpath); autoload compinit; compinit -u -D"
