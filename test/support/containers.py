"""Container images for the tests, written as docker save and the OCI specification lay them out."""

import gzip
import hashlib
import io
import json
import os
import shutil
import tarfile
import unittest

FEATURES = os.environ.get("FATINSPECT_CONTAINERS", "").split()
IMAGES = unittest.skipUnless("images" in FEATURES, "no libarchive or Jansson")
SQUASHFS = unittest.skipUnless("squashfs" in FEATURES, "no libsquashfs")
FOLDER = (tarfile.DIRTYPE, "")


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return unittest.skipIf(missing, f"not installed: {' '.join(missing)}")


def link(target):
    return (tarfile.SYMTYPE, target)


def hard_link(target):
    return (tarfile.LNKTYPE, target)


def layer_of(members):
    """`members` is a dictionary or a list of pairs: a name, and bytes or the type and target."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        for name, data in members.items() if isinstance(members, dict) else members:
            info = tarfile.TarInfo(name)
            info.mode = 0o755
            if isinstance(data, tuple):
                info.type, info.linkname = data
                data = b""
            data = data.encode() if isinstance(data, str) else data
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return out.getvalue()


def digest_of(data, algorithm="sha256"):
    return f"{algorithm}:{hashlib.new(algorithm, data).hexdigest()}"


def gzip_of(data):
    return gzip.compress(data, mtime=0)


def config_of(tars, architecture="amd64", history=None, **settings):
    rootfs = {"type": "layers", "diff_ids": [digest_of(tar) for tar in tars]}
    config = {"architecture": architecture, "os": "linux", "config": settings, "rootfs": rootfs}
    return json.dumps({**config, "history": history or []}).encode()


def tars_of(layers):
    return [layer if isinstance(layer, bytes) else layer_of(layer) for layer in layers]


class Layout:
    """The files of an OCI layout, to which images are added."""

    def __init__(self, algorithm="sha256"):
        self.algorithm = algorithm
        self.blobs = {}
        self.listed = []

    def blob(self, kind, data):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        digest = digest_of(data, self.algorithm)
        self.blobs["blobs/" + digest.replace(":", "/")] = data
        media_type = f"application/vnd.oci.image.{kind}"
        return {"mediaType": media_type, "digest": digest, "size": len(data)}

    def manifest(self, *layers, pack=gzip_of, **config):
        tars = tars_of(layers)
        content = {
            "schemaVersion": 2,
            "config": self.blob("config.v1+json", config_of(tars, **config)),
            "layers": [self.blob("layer.v1.tar", pack(tar)) for tar in tars],
        }
        return self.blob("manifest.v1+json", content)

    def index(self, *manifests):
        return self.blob("index.v1+json", {"schemaVersion": 2, "manifests": manifests})

    def add(self, descriptor, name=None):
        notes = {"annotations": {"org.opencontainers.image.ref.name": name}} if name else {}
        self.listed.append({**descriptor, **notes})
        return self

    def files(self):
        index = json.dumps({"schemaVersion": 2, "manifests": self.listed}).encode()
        return {**self.blobs, "index.json": index, "oci-layout": b'{"imageLayoutVersion":"1.0.0"}'}


def oci_files(*layers, **options):
    layout = Layout()
    return layout.add(layout.manifest(*layers, **options)).files()


def docker_files(*layers, tags=("app:latest",), **config):
    """As Docker saved an image before version 25: a layer that comes twice is a link."""
    tars = tars_of(layers)
    config = config_of(tars, **config)
    names = [f"{number:064x}/layer.tar" for number in range(len(tars))]
    files = {
        name: tar if tars.index(tar) == number else link("../" + names[tars.index(tar)])
        for number, (name, tar) in enumerate(zip(names, tars))
    }
    entry = {"Config": digest_of(config)[7:] + ".json", "RepoTags": tags, "Layers": names}
    return {**files, entry["Config"]: config, "manifest.json": json.dumps([entry]).encode()}


def image_of(*layers, **options):
    return layer_of(oci_files(*layers, **options))
