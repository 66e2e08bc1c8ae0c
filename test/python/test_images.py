"""Container images through the Python module."""

import fatinspect
from containers import IMAGES, Layout, layer_of
from harness import ToolTest, cubin, fatbin


@IMAGES
class Images(ToolTest):
    def test_layers_hidden_files_and_the_choice_of_an_image(self):
        code = self.library("k.so", fatbin(cubin(75))).read_bytes()
        history = [{"created_by": "COPY k.so /"}] * 2
        layout = Layout()
        layout.add(layout.manifest({"k.so": code}, {"k.so": code}, history=history), "app")
        layout.add(layout.manifest({}), "empty")
        path = self.write("i.tar", layer_of(layout.files()))
        options = fatinspect.Options(tag="app", platform="amd64", read_hidden=True)
        scan = fatinspect.scan(path, options=options)
        (file,), (hidden,) = scan.files, scan.hidden_files
        self.assertEqual((file.layer.number, file.layer.command), (2, "COPY k.so /"))
        self.assertEqual((hidden.layer.number, hidden.hidden_by), (1, file.layer))
        self.assertIsNone(file.hidden_by)
        self.assertEqual(fatinspect.check(scan, gpus="H100").findings[0].layer, file.layer)
        diagnosis = fatinspect.doctor(path, gpus="H100", options=options)
        self.assertEqual(diagnosis.findings[0].layer, file.layer)
        self.assertIn(file.layer, [fact.layer for fact in diagnosis.facts])
