"""`matchers=onnx`: ONNX face models, run by onnxruntime."""

import posixpath
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import yaml
from numpy.typing import NDArray
from pydantic import ValidationError

from .. import checkpoints, storage
from ..checkpoints import File
from ..errors import InputError, listing
from ..networks import Model, Network
from ..preprocessing import PRESETS, Preprocessing
from .models import ModelPool

if TYPE_CHECKING:
    from onnx import GraphProto

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_YAML_SUFFIXES = (".yaml", ".yml", ".YAML", ".YML")


@dataclass(frozen=True, kw_only=True)
class OnnxModel(Model):
    # Each call runs on one thread. That is faster than threads within a call, and they cannot change a sum.
    concurrent: ClassVar[bool] = True

    external: dict[str, File]
    """The files of weights that the model refers to, by its names for them."""
    input: str
    output: str
    padded: bool
    """Whether it takes only full batches."""

    @property
    def size(self) -> int:
        return super().size + sum(file.size for file in self.external.values())

    def key(self) -> object:
        return super().key(), {name: file.digest for name, file in self.external.items()}

    def load(self, threads: int) -> Network:
        session = self._session()

        def network(tensor: NDArray[Any]) -> Any:
            full = np.resize(tensor, (self.batch, *tensor.shape[1:])) if self.padded else tensor
            try:
                output = session.run([self.output], {self.input: full})[0]
            except Exception as error:  # onnxruntime's errors have no narrower base.
                raise InputError(f"{self.file.location} failed on a batch of {len(full)}: {error}") from None
            return output[: len(tensor)] if len(full) > len(tensor) else output

        return network

    def _session(self) -> Any:
        import onnxruntime

        provider = PROVIDERS[self.device]
        if provider not in onnxruntime.get_available_providers():
            raise InputError("matchers.device=cuda needs a GPU, and onnxruntime-gpu in place of onnxruntime")
        if self.device == "cuda":
            onnxruntime.preload_dlls()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # Errors arrive as exceptions.
        model = storage.read(self.file.verified())
        weights = [storage.read(file.verified()) for file in self.external.values()]
        if weights:
            options.add_external_initializers_from_files_in_memory(
                list(self.external), weights, list(map(len, weights))
            )
        try:
            session = onnxruntime.InferenceSession(model, options, providers=[provider])
        except Exception as error:
            raise InputError(f"onnxruntime cannot load {self.file.location}: {error}") from None
        # Left alone, onnxruntime turns to the CPU when a provider fails to start, or fails later.
        session.disable_fallback()
        if session.get_providers()[0] != provider:
            raise InputError("matchers.device=cuda: onnxruntime found no GPU, or not CUDA's libraries")
        return session


class OnnxPool(ModelPool):
    suffix: ClassVar[str] = ".onnx"

    def model(self, location: str) -> Model:
        graph, preprocessing = _graph(location), self._preprocessing(location)
        name, dtype, fixed = _input(location, graph, preprocessing)
        entries = (entry for tensor in graph.initializer for entry in tensor.external_data)
        external = sorted({entry.value for entry in entries if entry.key == "location"})
        return OnnxModel(
            file=File.at(location),
            preprocessing=preprocessing,
            dtype=dtype,
            batch=fixed or self.batch or (1 if self.device == "cpu" else 32),
            device=self.device,
            mirror=self.mirror,
            external={each: File.at(storage.join(storage.parent(location), each)) for each in external},
            input=name,
            output=_output(location, [each.name for each in graph.output], preprocessing.output),
            padded=fixed > 1,
        )

    def _preprocessing(self, location: str) -> Preprocessing:
        # A user cannot edit what is on the Hub, so there the preset has the last word.
        if self.preset and location.startswith(checkpoints.HUB):
            return self.preset
        stem = posixpath.splitext(location)[0]
        if beside := next(filter(checkpoints.exists, (stem + each for each in _YAML_SUFFIXES)), None):
            return _stated(beside)
        if self.preset is None:
            raise InputError(
                f"the preprocessing of {location} is not stated: write {posixpath.basename(stem)}.yaml "
                f"beside it, or set matchers.preset to one of {', '.join(PRESETS)}"
            )
        return self.preset


def _stated(location: str) -> Preprocessing:
    try:
        return Preprocessing.model_validate(yaml.safe_load(storage.read(checkpoints.fetched(location))))
    except yaml.YAMLError as error:
        raise InputError(f"{location} is not YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        faults = (": ".join([*map(str, each["loc"][:1]), each["msg"]]) for each in error.errors())
        raise InputError(f"{location}: {'; '.join(faults)}") from None


def _graph(location: str) -> GraphProto:
    import onnx

    content = storage.read(checkpoints.fetched(location))
    try:
        graph = onnx.load_model_from_string(content).graph
    except Exception:  # protobuf's DecodeError
        graph = onnx.GraphProto()
    if not graph.output:
        raise InputError(f"{location} is not an ONNX model")
    return graph


def _input(location: str, graph: GraphProto, preprocessing: Preprocessing) -> tuple[str, str, int]:
    """Its name, its type, and its batch size or 0 for any. Refuses one that the preprocessing cannot feed."""
    from onnx.helper import tensor_dtype_to_np_dtype

    constants = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in constants]
    if len(inputs) != 1:
        raise InputError(f"{location} has {len(inputs)} inputs; a face model has one, the images")
    declared = inputs[0].type.tensor_type
    # A free dimension has a name, no value or a negative one, and an undeclared shape has no dimensions.
    fixed, *shape = [max(each.dim_value, 0) for each in declared.shape.dim] or [0] * 4
    given = preprocessing.shape
    if len(shape) != 3 or any(has not in (0, gets) for has, gets in zip(shape, given, strict=True)):
        raise InputError(
            f"{location} takes images of shape {'x'.join(str(each or '?') for each in shape)}, but its "
            f"preprocessing's size and layout give {'x'.join(map(str, given))}"
        )
    dtype = tensor_dtype_to_np_dtype(declared.elem_type)
    if dtype.kind != "f" and not (dtype == np.uint8 and preprocessing.is_raw):
        raise InputError(f"{location} takes {dtype}; only floats work, and uint8 with mean 0 and std 1")
    return inputs[0].name, dtype.name, fixed


def _output(location: str, names: list[str], wanted: str | None) -> str:
    if wanted is None and len(names) == 1:
        return names[0]
    known = {str(place): name for place, name in enumerate(names)} | {name: name for name in names}
    if wanted not in known:
        raise InputError(
            f"{location}: `output` in its preprocessing should name the embedding, one of {listing(names)}"
        )
    return known[wanted]
