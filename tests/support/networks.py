"""Small ONNX models, written in ONNX's text syntax."""

import os

import numpy as np
import onnx
import onnx.parser

from wattprint_models.onnx.count_graph import count_model

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def network(text, opset=17, **weights):
    """A weight is an array, or the shape of a float32 one."""
    imports = f'"": {opset}, "com.microsoft": 1, "local": 1'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> g {text}")
    for name, weight in weights.items():
        array = np.ones(weight, np.float32) if isinstance(weight, tuple) else np.asarray(weight)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def counted(text, opset=17, **weights):
    return count_model(network(text, opset, **weights))


def statuses(count):
    return [layer.status for layer in count.layers]


def session(model, optimised_path=None):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    if optimised_path:
        options.optimized_model_filepath = str(optimised_path)
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    return onnxruntime.InferenceSession(model.SerializeToString(), options)
