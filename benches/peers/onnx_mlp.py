"""A fitted ReLU network in ONNX Runtime."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


def session(model, threads):
    """The scaling is folded into the first layer, so the graph has less to do than pyneuro."""
    nodes, constants, value = [], [], "x"
    for i, layer in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        for name, array in zip((f"w{i}", f"b{i}"), layer, strict=True):
            constants.append(numpy_helper.from_array(array.astype(np.float32), name))
        nodes.append(helper.make_node("Gemm", [value, f"w{i}", f"b{i}"], [value := f"z{i}"]))
        if i < model.n_layers_ - 2:
            nodes.append(helper.make_node("Relu", [value], [value := f"h{i}"]))
    if model.out_activation_ == "softmax":
        nodes.append(helper.make_node("Softmax", [value], [value := "p"]))
    graph = helper.make_graph(
        nodes,
        "mlp",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, model.n_features_in_])],
        [helper.make_tensor_value_info(value, TensorProto.FLOAT, [None, model.n_outputs_])],
        constants,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return onnxruntime.InferenceSession(proto.SerializeToString(), options), [value]
