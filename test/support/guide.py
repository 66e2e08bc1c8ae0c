"""Runs the commands of a guide in order, and compares their output with what the guide shows."""

import re
from pathlib import Path

from harness import ROOT, TOOL, ToolTest


def commands_of(page):
    """The commands in the `sh` and `console` blocks of a page, each with the output shown."""
    found = []
    text = (ROOT / page).read_text()
    for language, block in re.findall(r"^```(sh|console)\n(.*?)^```$", text, re.M | re.S):
        for line in block.replace("\\\n", "").splitlines():
            if language == "console" and not line.startswith("$ "):
                found[-1][1].append(line)
            elif line.strip() and not line.startswith("#"):
                found.append((line.removeprefix("$ "), []))
    return found


class GuideTest(ToolTest):
    """A test calls follow(), and then step() or leave_out() once for each command of the page."""

    def follow(self, page):
        self.commands = commands_of(page)
        self.env["PATH"] = f"{TOOL.parent}:{self.env['PATH']}"
        self.addCleanup(lambda: self.assertEqual(self.commands, [], f"{page} has more commands"))

    def leave_out(self, start):
        """Passes over the next command. Use it only if the command needs a GPU or the network."""
        command, shown = self.commands.pop(0)
        self.assertTrue(command.startswith(start), f"the next command is: {command}")
        return command, shown

    def step(self, start, status=0, shows=None):
        """Runs the next command, and returns its output.

        The output must contain the text that the guide shows, where `...` stands for any text. If
        the guide shows the output for a large package, `shows` lists the parts that the test's
        small files also give. Each part must be in the guide and in the output.
        """
        command, shown = self.leave_out(start)
        script = f"set -o pipefail; exec 2>&1; {command}"
        output = self.tool("-c", script, status=status, program=Path("/bin/bash")).stdout
        expected = " ".join(" ".join(shown).split())
        rest = " ".join(output.split())
        for part in shows or map(str.strip, expected.split("...")):
            self.assertIn(part, expected)
            self.assertIn(part, rest, f"in the output of: {command}\n{output}")
            rest = rest[rest.index(part) + len(part) :]
        return output
