"""ONNX graphs whose weights lie in a second file."""

import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from scipy.special import expit

import vsexplore as vs
from vsexplore._fingerprint import fingerprint
from vsexplore.adapters.files import load_estimator

X = np.random.default_rng(0).normal(size=(50, 2))


def saved(folder, weights):
    nodes = [helper.make_node("MatMul", ["x", "w"], ["s"]), helper.make_node("Sigmoid", "s", "p")]
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [None, 2])],
        [helper.make_tensor_value_info("p", onnx.TensorProto.FLOAT, [None, 1])],
        [numpy_helper.from_array(np.float32(weights)[:, None], "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    folder.mkdir()
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="w", size_threshold=0)
    return folder / "m.onnx"


@pytest.mark.parametrize("read", [load_estimator, onnxruntime.InferenceSession])
def test_the_weights_are_found_and_travel_with_the_model(read, tmp_path):
    paths = [saved(tmp_path / "a", [1, -2]), saved(tmp_path / "b", [3, 1])]
    assert paths[0].read_bytes() == paths[1].read_bytes()
    first, second = (vs.wrap(read(path), 1) for path in paths)
    assert len({fingerprint(first), fingerprint(second), None}) == 3
    for model in (first, pickle.loads(pickle.dumps(first))):
        np.testing.assert_allclose(model.margin(X), expit(X @ [1, -2]) - 0.5, atol=1e-6)


def test_a_session_from_bytes_runs_but_is_never_cached(tmp_path):
    path, options = saved(tmp_path / "a", [1, -2]), onnxruntime.SessionOptions()
    key = "session.model_external_initializers_file_folder_path"
    options.add_session_config_entry(key, str(path.parent))
    model = vs.wrap(onnxruntime.InferenceSession(path.read_bytes(), options), 1)
    np.testing.assert_allclose(model.margin(X), expit(X @ [1, -2]) - 0.5, atol=1e-6)
    assert fingerprint(model) is None


def test_a_missing_file_of_weights_is_named(tmp_path):
    path = saved(tmp_path / "a", [1, -2])
    (path.parent / "w").unlink()
    with pytest.raises(vs.VsexploreError, match="a/w"):
        load_estimator(path)
