"""Answers for a `ScriptedServer` that stands in for the Hugging Face hub."""

import hashlib
import re

from engrain.models.hub import DEFAULT_EMBEDDER, model_files
from support.scripted_server import Response


def default_files():
    folder, _ = model_files(DEFAULT_EMBEDDER, 60)
    return {name: (folder / name).read_bytes() for name in ("tokenizer.json", "onnx/model_quantized.onnx")}


def hub_of(revisions):
    """Serves the files of each revision under any repository name. The last is the main branch."""

    def serve(request):
        action, revision, name = re.search(r"/(tree|resolve)/(\w+)/?([^?]*)", request.path).groups()
        revision = list(revisions)[-1] if revision == "main" else revision
        files = revisions.get(revision, {})
        if action == "tree":
            return [{"type": "file", "path": name, "size": 1, "oid": "0" * 40} for name in files]
        if name not in files:
            return Response(status=404)
        return Response(files[name], headers={"x-repo-commit": revision, "etag": hashlib.sha1(files[name]).hexdigest()})

    return serve


def serve_model(request):
    return hub_of({"c" * 40: default_files()})(request)
