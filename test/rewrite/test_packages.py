"""Wheels, and packages that are left unchanged."""

import io
import zipfile

from slimming import SlimTest, record_line

RECORD = "k-1.0.dist-info/RECORD"


class Wheels(SlimTest):
    def setUp(self):
        super().setUp()
        self.library("k.o", self.CODE, flags=["-c"])
        self.tool("rcs", "libk.a", "k.o", program="ar")
        self.members = {
            "k/__init__.py": b"pass\n",
            "k/lib,k.so": self.library("libk.so", self.CODE).read_bytes(),
            "k/libk.a": self.read("libk.a"),
        }

    def record_of(self, members):
        lines = (record_line(f'"{n}"' if "," in n else n, data) for n, data in members.items())
        return "".join(f"{line}\r\n" for line in (*lines, f"{RECORD},,")).encode()

    def wheel(self, name, members, method=zipfile.ZIP_DEFLATED):
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w") as wheel:
            for member, data in members.items():
                info = zipfile.ZipInfo(member, (2020, 2, 2, 2, 2, 2))
                info.external_attr = 0o100755 << 16
                wheel.writestr(info, data, method)
        self.write(name, out.getvalue())

    def test_a_wheel_keeps_its_members_and_gets_a_right_record(self):
        for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED):
            self.wheel("k.whl", {**self.members, RECORD: self.record_of(self.members)}, method)
            planned = self.slim("k.whl", "--dry-run")
            self.slim("k.whl", "-o", "out.whl")
            with zipfile.ZipFile(self.folder / "out.whl") as wheel:
                members = {name: wheel.read(name) for name in wheel.namelist()}
                facts = {(i.external_attr >> 16, i.date_time[0]) for i in wheel.infolist()}
            self.assertEqual(members.pop(RECORD), self.record_of(members))
            self.assertEqual((list(members), facts), (list(self.members), {(0o100755, 2020)}))
            self.assertEqual(self.targets("out.whl"), ["sm_90", "sm_90"])
            self.assertEqual(planned["new_size"], len(self.read("out.whl")))
            self.assertEqual(self.slim("out.whl", "--dry-run")["outcome"], "unchanged")

    def test_what_is_no_plain_wheel_is_copied_with_the_reason(self):
        signed = {**self.members, RECORD: b"", RECORD + ".jws": b""}
        for members, reason in ((self.members, "not a wheel"), (signed, "signed")):
            self.wheel("k.whl", members)
            result = self.slim("k.whl", "-o", "out.whl")
            self.assertIn(reason, result["note"])
            self.assertEqual(self.read("out.whl"), self.read("k.whl"))

    def test_a_damaged_member_is_named_and_stays(self):
        members = {**self.members, "k/cut.fatbin": self.CODE[:-8]}
        self.wheel("k.whl", {**members, RECORD: self.record_of(members)})
        done = self.tool("slim", "k.whl", "--gpu=H100", "-o", "out.whl", status=3)
        self.assertIn("k/cut.fatbin", done.stderr)
        with zipfile.ZipFile(self.folder / "out.whl") as wheel:
            self.assertEqual(wheel.read("k/cut.fatbin"), self.CODE[:-8])
