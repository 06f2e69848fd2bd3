"""Save models, and edit the saved files as damage or an attacker would."""

import io
import json
import tarfile
import zipfile

import numpy as np
import skops.io

from treeaudit_core import File


def saved(model, name="model.skops", **settings):
    return File(name, skops.io.dumps(model, **settings))


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in members.items():
            info = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


class Edited:
    """A saved model, opened for changes. ``file()`` packs it again."""

    def __init__(self, model):
        data = model if isinstance(model, bytes) else skops.io.dumps(model)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.schema = json.loads(self.members.pop("schema.json"))

    def node(self, *path):
        """The node at a path of attribute names and list positions."""
        node = self.schema
        for step in path:
            while not isinstance(node, list) and "__loader__" in node:
                node = node["content"]
            node = node[step]
        return node

    def set(self, value, *path):
        self.node(*path).update({"__loader__": "JsonNode", "content": json.dumps(value)})
        return self

    def array(self, *path):
        return np.load(io.BytesIO(self.members[self.node(*path)["file"]]))

    def set_array(self, array, *path):
        self.members[self.node(*path)["file"]] = npy(array)
        return self

    def file(self, name="edited.skops"):
        return File(name, zipped({**self.members, "schema.json": json.dumps(self.schema)}))
