"""What a network's output is taken for, against the probability that production works out."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

import vsexplore as vs
from vsexplore.binding.population import bind

X = np.random.default_rng(0).normal(size=(300, 2))
WEIGHTS = np.float32([[1.5, -1], [-0.5, 2]])
LOGITS = torch.tensor(X @ WEIGHTS.T)


class Network(nn.Module):
    def __init__(self, ending):
        super().__init__()
        self.dense, self.ending = nn.Linear(2, 2, bias=False), ending
        self.dense.load_state_dict({"weight": torch.tensor(WEIGHTS)})

    def forward(self, x):
        return self.ending(self.dense, x)


def beside_another_head(dense, x):
    chance = dense(x)[:, 1].sigmoid()
    dense(2 * x)
    return chance


def after_a_logged_probability(dense, x):
    logit = dense(x)[:, 1]
    logit.sigmoid()
    return logit


def in_place(dense, x):
    scores = dense(x)
    scores.sigmoid_()
    return scores[:, 1]


def log_odds(dense, x):
    chance = dense(x)[:, 1].sigmoid()
    return (chance / (1 - chance)).log()


def forms(ending):
    module = Network(ending)
    return module, torch.jit.trace(module, torch.ones(3, 2))


def accepted(model, *rule):
    return bind(vs.wrap(model, 1, *rule), X, vs.FeatureSpace(), "linear").table.favourable


@pytest.mark.parametrize(
    ("ending", "chance"),
    [
        (beside_another_head, LOGITS[:, 1].sigmoid()),
        (after_a_logged_probability, LOGITS[:, 1].sigmoid()),
        (in_place, LOGITS[:, 1].sigmoid()),
        (log_odds, LOGITS[:, 1].sigmoid()),
        (lambda dense, x: dense(x)[:, 1] / 2, (LOGITS[:, 1] / 2).sigmoid()),
        (lambda dense, x: 1 - dense(x).softmax(1)[:, 0], LOGITS.softmax(1)[:, 1]),
        (lambda dense, x: dense(x).softmax(1).log(), LOGITS.softmax(1)[:, 1]),
        (lambda dense, x: dense(x).log_softmax(1).exp()[:, 1], LOGITS.softmax(1)[:, 1]),
        (
            lambda dense, x: dense(x)[:, 0].sigmoid() * dense(x)[:, 1],
            (LOGITS[:, 0].sigmoid() * LOGITS[:, 1]).sigmoid(),
        ),
    ],
)
def test_the_operations_that_make_the_output_say_what_it_is(ending, chance):
    for module in forms(ending):
        np.testing.assert_array_equal(accepted(module), chance >= 0.5)
        np.testing.assert_array_equal(accepted(module, 0.7), chance >= 0.7)


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (lambda dense, x: dense(x).log_softmax(1)[:, 1], "logarithm of a probability"),
        (lambda dense, x: nn.functional.logsigmoid(dense(x)[:, 1]), "logarithm of a probability"),
        (lambda dense, x: (dense(x)[:, 1].sigmoid() + 1e-9).log(), "logarithm of a probability"),
        (lambda dense, x: 300 + 550 * dense(x)[:, 1].sigmoid(), "not always within 0 and 1"),
        (lambda dense, x: dense(x)[:, 1].relu(), "not always within 0 and 1"),
    ],
)
def test_an_output_that_is_no_logit_is_not_cut_at_0(ending, message):
    for module in forms(ending):
        with pytest.raises(vs.VsexploreError, match=message):
            accepted(module)


@pytest.mark.parametrize("favourable", [0, 1])
def test_of_two_sigmoids_the_higher_decides_and_a_rule_goes_by_its_own_label(favourable):
    module, chances = Network(lambda dense, x: dense(x).sigmoid()), LOGITS.sigmoid().numpy()
    own, other = chances[:, favourable], chances[:, 1 - favourable]
    assert ((own >= 0.5) != (own > other)).mean() > 0.05
    for model in (module, session("Sigmoid"), lambda _: chances):
        for rule, margins in [
            ({}, (own - other) / 2),
            ({"threshold": 0.7}, own - 0.7),
            ({"cutoff": 0.2}, 0.2 - other),
        ]:
            bound = vs.wrap(model, favourable, **rule).settled(pd.DataFrame(X))
            np.testing.assert_allclose(bound.margin(X), margins, atol=1e-6)


def test_even_odds_accept_and_other_ties_go_to_the_first_label():
    chances = np.array([[0.5, 0.5], [1.0, 1.0]])
    for favourable, expected in [(0, [True, True]), (1, [True, False])]:
        model = vs.wrap(lambda _: chances, favourable, output="probability")
        assert (model.margin(X[:2]) >= 0).tolist() == expected


def test_a_regression_on_0_and_1_is_not_taken_for_a_logit():
    outcome = LOGITS[:, 1].numpy() + np.random.default_rng(1).logistic(size=len(X)) * 2 > 0
    *weights, bias = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), outcome * 1.0)[0]
    module = nn.Linear(2, 1)
    module.load_state_dict({"weight": torch.tensor([weights]), "bias": torch.tensor([bias])})
    with pytest.raises(vs.VsexploreError, match="mostly within 0 and 1"):
        accepted(module)
    stated = bind(vs.wrap(module, 1, output="logit"), X, vs.FeatureSpace())
    np.testing.assert_array_equal(stated.table.favourable, X @ weights + bias >= 0)


def session(*endings):
    """A dense layer, and then these operations."""
    nodes = [helper.make_node("Gemm", ["x", "w"], ["0"], transB=1)]
    for place, kind in enumerate(endings):
        extra, options = (["second"], {"axis": 1}) if kind == "Gather" else ([], {})
        nodes.append(helper.make_node(kind, [str(place), *extra], [str(place + 1)], **options))
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, 2])],
        [helper.make_tensor_value_info(str(len(endings)), TensorProto.FLOAT, None)],
        [numpy_helper.from_array(WEIGHTS, "w"), numpy_helper.from_array(np.int64([1]), "second")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return onnxruntime.InferenceSession(model.SerializeToString())


def test_an_onnx_graph_is_read_in_the_same_way():
    for endings in ([], ["LogSoftmax"], ["Softmax", "Gather"], ["LogSoftmax", "Gather", "Exp"]):
        expected = LOGITS.softmax(1)[:, 1] >= 0.7
        np.testing.assert_array_equal(accepted(session(*endings), 0.7), expected)
    for endings in (["LogSoftmax", "Gather"], ["Gather", "Sigmoid", "Log"]):
        with pytest.raises(vs.VsexploreError, match="logarithm of a probability"):
            accepted(session(*endings))
