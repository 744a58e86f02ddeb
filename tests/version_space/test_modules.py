"""A user's own module as the class of models."""

import warnings
from copy import deepcopy

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from torch import nn

import vsexplore as vs
from vsexplore._cache import NO_CACHE
from vsexplore._runtime import CPU, Runtime
from vsexplore.binding.population import bind
from vsexplore.models.classes import LinearClass, NetworkClass
from vsexplore.models.modules import ModuleClass
from vsexplore.samplers.networks.module import ModuleArchitecture
from vsexplore.samplers.networks.replay import replayed

X = np.random.default_rng(0).normal([50, 3, 0], [10, 1, 1], size=(80, 3))


@pytest.fixture(autouse=True)
def seeded_modules():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


class Built(nn.Module):
    def __init__(self, forward, **layers):
        super().__init__()
        self.run, self.layers = forward, nn.ModuleDict(layers)

    def forward(self, rows):
        return self.run(rows, **self.layers)


def two_layers(forward, n_outputs=1):
    return Built(forward, a=nn.Linear(3, 3), b=nn.Linear(3, n_outputs))


def scaled(rows):
    return (rows - rows.new_tensor([50, 3, 0])) / rows.new_tensor([10, 1, 1])


def stacked(*between, bias=True):
    return nn.Sequential(nn.Linear(3, 3, bias=bias), *between, nn.Linear(3, 1))


def class_of(module, output="logit"):
    return bind(vs.wrap(module, favourable=1, output=output), X, vs.FeatureSpace()).model_class


PLAIN = {
    "dropout": lambda: stacked(nn.ReLU(), nn.Dropout()),
    "own scaling": lambda: two_layers(lambda x, a, b: b(a(scaled(x)).relu())),
    "a sigmoid last": lambda: two_layers(lambda x, a, b: b(a(scaled(x)).relu()).sigmoid()),
    "a softmax last": lambda: two_layers(lambda x, a, b: b(a(scaled(x)).relu()).softmax(1), 2),
}
OWN = {
    "saturated": lambda: stacked(nn.GELU()),
    "gelu": lambda: two_layers(lambda x, a, b: b(nn.functional.gelu(a(scaled(x))))),
    "a skip": lambda: two_layers(lambda x, a, b: b(a(x).relu() + x)),
    "no bias": lambda: stacked(nn.ReLU(), bias=False),
    "a norm": lambda: stacked(nn.LayerNorm(3), nn.ReLU()),
    "batch norm": lambda: stacked(nn.BatchNorm1d(3, momentum=1.0), nn.ELU(0.5), nn.Softsign()),
    "logarithms": lambda: two_layers(lambda x, a, b: b(a(x.abs().log()).relu())),
    "three labels": lambda: two_layers(lambda x, a, b: b(a(scaled(x)).relu()), 3),
    "attention": lambda: Built(
        lambda x, a, b, c: c(b(a(scaled(x)[..., None])).mean(1)),
        a=nn.Linear(1, 4),
        b=nn.TransformerEncoderLayer(4, 2, 4, batch_first=True),
        c=nn.Linear(4, 1),
    ),
    "a branch": lambda: two_layers(lambda x, a, b: b(a(x / 9 if x.max() > 0 else x).sin())),
    "an lstm": lambda: Built(
        lambda x, a, b: b(a(scaled(x)[..., None])[0][:, -1]),
        a=nn.LSTM(1, 2, batch_first=True),
        b=nn.Linear(2, 1),
    ),
}


@pytest.mark.parametrize("name", PLAIN)
def test_a_plain_stack_keeps_the_compiled_kernels(name):
    assert class_of(PLAIN[name](), "probability" if "last" in name else "logit") == NetworkClass(
        (3,)
    )


@pytest.mark.parametrize("name", OWN)
def test_any_other_module_is_its_own_class_with_autograds_scores_and_gradients(name, device):
    module = OWN[name]()
    before, model_class = deepcopy(module.state_dict()), class_of(module)
    assert isinstance(model_class, ModuleClass)
    network, generator = ModuleArchitecture(model_class, device), torch.Generator().manual_seed(0)
    parameters = torch.randn(2, network.n_parameters, generator=generator).to(device)
    inputs = network.inputs(np.random.default_rng(0).normal(size=(5, 3)), device)
    slopes = torch.randn(2, 5, generator=generator) * torch.tensor(
        [[1, 0, 0, 1, 0], [0, 1, 0, 0, 0]]
    )
    network.vjp(parameters / 2, inputs + 1)[1](slopes.flip(1).to(device))  # This call is recorded.
    scores, gradient_for = network.vjp(parameters, inputs)
    gradients = gradient_for(slopes.to(device)).cpu()
    for member in range(2):
        alone = network.module(parameters[member])
        (own := alone(inputs.cpu())).backward(slopes[member])
        drawn = [alone.module.get_parameter(name).grad.flatten() for name in model_class.fan_ins]
        torch.testing.assert_close(scores[member].cpu(), own.detach(), atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(gradients[member], torch.cat(drawn), atol=1e-3, rtol=1e-3)
    assert module.training and all(map(torch.equal, before.values(), module.state_dict().values()))


def test_a_function_that_cannot_be_replayed_is_run_as_it_is():
    def adds_to_a_constant(values):
        return torch.tensor([1.0, 2.0, 3.0]).add_(values[0])

    def is_plain(values):
        return (2 * values).t().sin()

    first, second = torch.randn(2, 3, 3)
    for function in (adds_to_a_constant, is_plain):
        quick = replayed(function, first)
        assert (quick is function) == (function is not is_plain)
        torch.testing.assert_close(quick(second), function(second))


def test_a_module_gets_scaled_columns_unless_it_scales_them_itself():
    points = (X - X.mean(axis=0)) / X.std(axis=0)
    np.testing.assert_allclose(class_of(OWN["a skip"]()).inputs(points), points, atol=1e-9)
    np.testing.assert_allclose(class_of(OWN["gelu"]()).inputs(points), X)


def test_weights_and_biases_are_drawn_by_their_fan_in_and_the_rest_is_held_and_named():
    model_class = class_of(OWN["a norm"]())
    assert model_class.fan_ins == {"0.weight": 3, "0.bias": 3, "3.weight": 3, "3.bias": 3}
    assert "with '1.weight', '1.bias' held" in str(model_class)
    lstm = class_of(OWN["an lstm"]()).fan_ins
    assert (lstm["layers.a.bias_ih_l0"], lstm["layers.a.bias_hh_l0"]) == (1, 2)


def test_a_matrix_that_multiplies_from_the_right_has_its_inputs_first():
    module = Built(lambda x, own: (x @ own["a"]).sin() @ own["b"], own=nn.ParameterDict())
    module.layers["own"].update({"a": torch.randn(3, 7), "b": torch.randn(7, 1)})
    assert class_of(module).fan_ins == {"layers.own.a": 3, "layers.own.b": 7}


def test_indices_are_never_scaled_and_low_precision_is_no_scaling():
    def wide_and_deep(rows, a, e):
        return a(rows).tanh().sum(1, keepdim=True) + e(rows[:, 1].long().abs())

    module = Built(wide_and_deep, a=nn.Linear(3, 2), e=nn.Embedding(9, 1))
    assert class_of(module).scales_itself and class_of(module).fan_ins["layers.e.weight"] == 1
    assert not class_of(stacked(nn.GELU()).bfloat16()).scales_itself


def test_draws_stay_as_they_were_while_the_module_trains_on():
    module = OWN["batch norm"]()
    space = vs.version_space(module, X[:0], [], X, vs.Posterior(5))
    module(torch.tensor(X, dtype=torch.float32))
    np.testing.assert_allclose(space[0].margin(X), space.scores(X)[:, 0], atol=1e-4)


def test_a_fresh_module_is_the_class_whatever_its_weights_give_or_ignore():
    module = stacked(nn.GELU())
    with torch.no_grad():
        module[0].weight.mul_(1e-3)[:, 2] = 0
        module[2].bias.fill_(0.5)
    space = vs.version_space(module, X[:0], [], X, vs.Posterior(5))
    assert (space.scores([50, 3, 0]) != space.scores([50, 3, 1])).all()


def test_shaped_points_must_have_the_rows_shape():
    series = np.random.default_rng(0).normal(size=(6, 2, 4))
    module = nn.Sequential(nn.Conv1d(2, 2, 3), nn.GELU(), nn.Flatten(), nn.Linear(4, 1))
    space = vs.version_space(module, series[:0], [], series, vs.Posterior(5))
    np.testing.assert_allclose(space.scores(series[3]), space.scores(series)[[3]], atol=1e-5)
    with pytest.raises(vs.VsexploreError, match=r"must be shaped \(2, 4\)"):
        space.rho(series.transpose(0, 2, 1))


def test_retraining_fits_the_module_and_the_record_names_it():
    module, labels = OWN["gelu"](), X[:10, 0] > 50
    sampler = vs.Retrain(6, steps=150)
    space = vs.version_space(module, X[:10], labels, X, sampler)
    assert len(space) >= 3 and (labels == space.votes(X[:10]).T).all()
    np.testing.assert_allclose(space[0](torch.tensor(X)).detach(), space.scores(X)[:, 0], atol=1e-4)
    assert "own module (Built)" in repr(space)
    assert "relu networks" in repr(vs.version_space(module, X[:10], labels, X, sampler, "mlp"))


def test_a_module_that_passes_no_gradient_is_refused():
    module = two_layers(lambda x, a, b: b(a(scaled(x)).sin()).detach())
    with pytest.raises(vs.VsexploreError, match=r"No gradient .* model_class='mlp'"):
        vs.version_space(module, X[:4], table=X)


def test_left_to_itself_it_samples_on_a_gpu_only_for_a_module_that_is_there():
    gpu = torch.device("cuda")
    automatic, chosen = (Runtime(0, gpu, NO_CACHE, flag) for flag in (True, False))
    assert automatic.device_for(LinearClass()) == automatic.device_for(NetworkClass()) == CPU
    assert automatic.device_for(class_of(OWN["gelu"]())) == CPU
    assert chosen.device_for(LinearClass()) == gpu


@pytest.mark.slow
def test_a_convolutional_network_on_digits_mixes_or_says_that_it_did_not():
    digits = load_digits()
    images = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)
    images, is_zero = images[digits.target < 2], digits.target[digits.target < 2] == 0
    network = nn.Sequential(
        nn.Conv2d(1, 2, 3), nn.GELU(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(18, 1)
    )
    with warnings.catch_warnings(record=True, action="always") as caught:
        sampler = vs.Posterior(100, budget=0.01)
        space = vs.version_space(network, images[:50], is_zero[:50], sampler=sampler)
    found = space.diagnostics
    print(found)
    has_mixed = found.rhat <= 1.05 and found.ess >= 100
    has_warned = vs.VsexploreWarning in [each.category for each in caught]
    assert has_mixed == (not found.problem) == (not has_warned)
    assert (is_zero[:50] == space.votes(images[:50]).T).all()
    assert ((space.rho(images[50:]) > 0.5) == is_zero[50:]).mean() > 0.9
    np.testing.assert_allclose(space[0](images).detach(), space.scores(images)[:, 0], atol=1e-4)
