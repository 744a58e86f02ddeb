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


def class_of(module):
    return bind(vs.wrap(module, favourable=1), X, vs.FeatureSpace()).model_class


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
    "an lstm": lambda: Built(
        lambda x, a, b: b(a(scaled(x)[..., None])[0][:, -1]),
        a=nn.LSTM(1, 2, batch_first=True),
        b=nn.Linear(2, 1),
    ),
}


@pytest.mark.parametrize("name", PLAIN)
def test_a_plain_stack_keeps_the_compiled_kernels(name):
    assert class_of(PLAIN[name]()) == NetworkClass((3,))


@pytest.mark.parametrize("name", OWN)
def test_any_other_module_is_its_own_class_with_autograds_scores_and_gradients(name, device):
    module = OWN[name]()
    before, model_class = deepcopy(module.state_dict()), class_of(module)
    assert isinstance(model_class, ModuleClass)
    network, generator = ModuleArchitecture(model_class, device), torch.Generator().manual_seed(0)
    parameters = torch.randn(2, network.n_parameters, generator=generator).to(device)
    inputs = network.inputs(np.random.default_rng(0).normal(size=(5, 3)), device)
    slopes = torch.randn(2, 5, generator=generator)
    scores, gradient_for = network.vjp(parameters, inputs)
    gradients = gradient_for(slopes.to(device)).cpu()
    for member in range(2):
        alone = network.module(parameters[member])
        (own := alone(inputs.cpu())).backward(slopes[member])
        drawn = [alone.module.get_parameter(name).grad.flatten() for name in model_class.fan_ins]
        torch.testing.assert_close(scores[member].cpu(), own.detach(), atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(gradients[member], torch.cat(drawn), atol=1e-3, rtol=1e-3)
    assert module.training and all(map(torch.equal, before.values(), module.state_dict().values()))


def test_a_module_gets_scaled_columns_unless_it_scales_them_itself():
    points = (X - X.mean(axis=0)) / X.std(axis=0)
    np.testing.assert_allclose(class_of(OWN["a skip"]()).inputs(points), points, atol=1e-9)
    np.testing.assert_allclose(class_of(OWN["gelu"]()).inputs(points), X)


def test_weights_and_biases_are_drawn_by_their_fan_in_and_the_rest_is_held_and_named():
    model_class = class_of(OWN["a norm"]())
    assert model_class.fan_ins == {"0.weight": 3, "0.bias": 3, "3.weight": 3, "3.bias": 3}
    assert "with '1.weight', '1.bias' as they are" in str(model_class)
    lstm = class_of(OWN["an lstm"]()).fan_ins
    assert (lstm["layers.a.bias_ih_l0"], lstm["layers.a.bias_hh_l0"]) == (1, 2)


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
