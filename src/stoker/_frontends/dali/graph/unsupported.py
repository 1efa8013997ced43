"""What DALI has and stoker does not. Using it says so, instead of failing on a missing name."""

from types import SimpleNamespace
from typing import Any, NoReturn

from stoker._core.callers import describe_call, find_user_line

_BY_REASON = {
    "audio is not supported": """
        audio_decoder audio_resample decoders.audio experimental.audio_resample mel_filter_bank mfcc nemo_asr_reader
        nonsilent_region power_spectrum preemphasis_filter readers.nemo_asr spectrogram to_decibels""",
    "Caffe's LMDB files are not supported": "caffe_reader caffe2_reader readers.caffe readers.caffe2",
    "FITS files are not supported": "experimental.readers.fits",
    "optical flow is not supported": "optical_flow",
    "streaming one video in parts is not supported": "experimental.inputs.video",
}
REASONS = {name: reason for reason, names in _BY_REASON.items() for name in names.split()}


def _normalize(name: str) -> str:
    """Makes the names of an operator's function and of its class equal."""
    return name.replace("_", "").lower()


class _Namespace(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        return find_unsupported(self._module, name)


def find_unsupported(module: str, attribute: str) -> Any:
    """Looks up a name that a module under `fn` or `ops` lacks. An unsupported operator raises when it is called."""
    path = _normalize(".".join([*module.split(".")[2:], attribute]))
    if any(_normalize(name).startswith(path + ".") for name in REASONS):
        return _Namespace(_module=f"{module}.{attribute}")
    name = {_normalize(name): name for name in REASONS}.get(path, "")
    if not name:
        raise AttributeError(f"module {module!r} has no attribute {attribute!r}")

    def refuse(*inputs: Any, **arguments: Any) -> NoReturn:
        raise NotImplementedError(describe_call(name, find_user_line(), f"{REASONS[name]} in this version of stoker"))

    return refuse


def load_library(library_path: str, global_symbols: bool = False) -> NoReturn:
    """Always raises. `stoker.native_operator` runs C and C++ functions."""
    raise NotImplementedError(
        f"{library_path}: stoker cannot load a DALI plug-in. Wrap its function with stoker.native_operator"
    )
