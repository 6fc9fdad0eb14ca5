"""Reading an ONNX file without loading its weights."""

import mmap
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import external_data_helper

from wattprint_core.errors import InputError
from wattprint_core.files import MIB
from wattprint_models.onnx.tensors import from_weight

LIMIT_BYTES = 2048 * MIB
"""Protocol Buffers' own limit. Larger models keep their weights in other files."""
_SMALL_BYTES = 8192
"""The size up to which a field is copied without a look inside."""
_MAX_DEPTH = 64
_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_ADVICE = "Give an ONNX model, such as the file that torch.onnx.export writes."


def read_model(path: Path) -> onnx.ModelProto:
    """Read a model by mapping its file. Large tensors are stepped over, and never reach memory."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or not status.st_size:
            kind = "empty" if stat.S_ISREG(status.st_mode) else "not a file"
            raise InputError(f"{path} is {kind}. {_ADVICE}")
        if status.st_size > LIMIT_BYTES:
            raise InputError(
                f"{path} is larger than 2 GiB, which no ONNX graph can be. "
                "If it holds a model's external weights, give the .onnx file beside it."
            )
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            model = _parse(path, data)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {_ADVICE}") from None
    _load_shape_constants(model.graph, path.parent)
    return model


def _parse(path: Path, data: mmap.mmap) -> onnx.ModelProto:
    with suppress(DecodeError, IndexError):
        light = _without_weights(data, 0, len(data), onnx.ModelProto.DESCRIPTOR, 0)
        model: onnx.ModelProto = onnx.ModelProto.FromString(light)
        if model.HasField("graph"):
            return model
    if data[:24] == b"version https://git-lfs.":
        raise InputError(f"{path} is a Git LFS pointer, not the model. Run `git lfs pull`.")
    raise InputError(f"{path} is not an ONNX model, or was cut short. {_ADVICE}")


def _without_weights(data: mmap.mmap, start: int, end: int, message: Any, depth: int) -> bytes:
    if depth > _MAX_DEPTH:
        raise DecodeError
    kept = []
    for number, first, body, last in _fields(data, start, end):
        if last - body <= _SMALL_BYTES:
            kept.append(data[first:last])
        elif (field := message.fields_by_number.get(number)) and field.message_type:
            inner = _without_weights(data, body, last, field.message_type, depth + 1)
            kept += [_encoded(number << 3 | _DELIMITED), _encoded(len(inner)), inner]
        elif field and message.name != "TensorProto":
            kept.append(data[first:last])
    return b"".join(kept)


def _fields(data: mmap.mmap, at: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Yield each field's number, and where it, its body and the next field start."""
    while at < end:
        tag, body = _varint(data, at)
        if tag & 7 == _DELIMITED:
            length, body = _varint(data, body)
        elif tag & 7 == _VARINT:
            length = _varint(data, body)[1] - body
        else:
            length = _FIXED_BYTES.get(tag & 7, end)
        if tag < 8 or body + length > end:
            raise DecodeError
        yield tag >> 3, at, body, body + length
        at = body + length


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        byte = data[at + index]
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise DecodeError


def _encoded(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _encoded(value >> 7)


def _load_shape_constants(graph: onnx.GraphProto, folder: Path) -> None:
    """Load small external tensors. A model may keep its Reshape targets with its weights."""
    for tensor in _tensors(graph):
        if tensor.data_location != onnx.TensorProto.EXTERNAL or not from_weight(tensor).small:
            continue
        # Without the file, the nodes that need the value are reported as uncosted.
        with suppress(OSError, ValueError, onnx.checker.ValidationError):
            length = external_data_helper.ExternalDataInfo(tensor).length
            if length is not None and length <= _SMALL_BYTES:
                external_data_helper.load_external_data_for_tensor(tensor, os.fspath(folder))
                tensor.data_location = onnx.TensorProto.DEFAULT


def _tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.type == onnx.AttributeProto.TENSOR:
                yield attribute.t
            elif attribute.type == onnx.AttributeProto.GRAPH:
                yield from _tensors(attribute.g)
