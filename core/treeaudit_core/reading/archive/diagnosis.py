"""Say what a file is, when it is not a model archive."""

import re

from ...errors import InputError, quote

_SAVE = 'Save the model with skops.io.dump(model, "model.skops") and send that file.'


def pickle_refusal() -> InputError:
    return InputError(
        "pickle_refused",
        "The file is a pickle (pickle, joblib or cloudpickle). A pickle can run any code, so it is "
        f"never loaded. Load it where you trust it. {_SAVE} "
        'In MLflow, log it with serialization_format="skops".',
    )


def diagnose(data: bytes | memoryview) -> InputError:
    head = bytes(data[:256])
    if not head:
        return InputError("empty_file", "The file is empty.")
    if head.startswith(b"version https://git-lfs"):
        return InputError(
            "lfs_pointer",
            "The file is a Git LFS pointer, not the model that it points to. "
            "Run `git lfs pull` and send the real file.",
        )
    # Protocols 2 and later, joblib's zlib wrapping, and protocol 0.
    if re.match(rb"\x80[\x02-\x05]|\x78[\x01\x5e\x9c\xda]|ccopy_reg\n", head):
        return pickle_refusal()
    if head.startswith(b"binf") or re.search(rb"\0{7}(reg|binary|multi|count|rank):", head):
        return InputError(
            "unsupported_version",
            "The file has XGBoost's old binary format. Load it with XGBoost 3.0 or earlier, and "
            'save it with save_model("model.ubj").',
        )
    if re.match(rb'booster\[0\]|\[\s*\{\s*"nodeid"|\{\s*"name":\s*"tree"', head):
        return InputError(
            "not_a_model",
            "The file comes from a booster's dump_model, which is for reading and cannot be loaded "
            "again. Write it with save_model instead.",
        )
    if len(data) < 256 and re.fullmatch(rb"[^\x00-\x1f]+\.[a-zA-Z]{2,6}", head):
        name = quote(head.decode(errors="replace"))
        return InputError("file_name_sent", f"Only the name {name} arrived, not the file.")
    if head.lstrip().lower().startswith((b"<!doctype", b"<html")):
        return InputError(
            "not_a_model",
            "The file is a web page, probably a sign-in or error page saved in place of the "
            "model. Download the model again.",
        )
    return InputError(
        "not_a_model",
        f"The file is not a .skops archive, zip or tar: it starts with {quote(head[:24])}. {_SAVE}",
    )
