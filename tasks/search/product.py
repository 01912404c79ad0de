"""The 8-bit matrix product, from onnxruntime, which picks the best kernel for the CPU."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from ..arrays import Ints
from .quantise import ZERO


class Product:
    """Multiplies gallery codes by fixed probe codes, which onnxruntime packs once, on the calling thread."""

    def __init__(self, probe_codes: Ints) -> None:
        signed = (probe_codes.T - np.uint8(ZERO)).view(np.int8)
        graph = helper.make_graph(
            [helper.make_node("MatMulInteger", ["gallery", "probes", "zero"], ["product"])],
            "screen",
            [helper.make_tensor_value_info("gallery", TensorProto.UINT8, [None, len(signed)])],
            [helper.make_tensor_value_info("product", TensorProto.INT32, None)],
            [
                numpy_helper.from_array(signed, "probes"),
                numpy_helper.from_array(np.array(ZERO, "u1"), "zero"),
            ],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, gallery_codes: Ints) -> Ints:
        """(gallery image, probe)"""
        product: Ints = self._session.run(["product"], {"gallery": gallery_codes})[0]
        return product
