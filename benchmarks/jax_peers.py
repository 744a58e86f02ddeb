"""The peers that run on JAX: `python -m benchmarks.jax_peers JOB ARRAYS.npz`.

They have an environment of their own, without vsexplore. A job's arguments come in the file, and
its results replace them. It compiles first, and gives the wall and CPU `seconds` of its work.
"""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


def timed(function: Callable[..., Any], *arguments: Any, repeats: int = 1) -> tuple[Any, list]:
    import jax

    arguments = jax.block_until_ready(jax.device_put(arguments))
    compiled, seconds = function.lower(*arguments).compile(), []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = jax.block_until_ready(compiled(*arguments))
        seconds.append([time.perf_counter() - wall, time.process_time() - cpu])
    return result, min(seconds)


def layers(flat: Any, dims: int) -> tuple[Any, Any, Any, Any]:
    """The weights and biases of networks with one hidden layer, from (..., parameters)."""
    width = (flat.shape[-1] - 1) // (dims + 2)
    first = flat[..., : (dims + 1) * width].reshape(*flat.shape[:-1], dims + 1, width)
    return first[..., :dims, :], first[..., dims, :], flat[..., -width - 1 : -1], flat[..., -1]


def scores(network: tuple[Any, Any, Any, Any], inputs: Any) -> Any:
    import jax

    first, first_biases, second, second_bias = network
    return jax.nn.relu(inputs @ first + first_biases) @ second + second_bias


def skipping_scores(flat: Any, inputs: Any, width: int = 32) -> Any:
    """Of two layers of GELUs, the second skipped, from parameters in torch's order."""
    import jax
    import jax.numpy as jnp

    ends = np.cumsum([width * inputs.shape[1], width, width * width, width, width])
    first, first_biases, second, second_biases, last, bias = jnp.split(flat, ends)
    hidden = jax.nn.gelu(inputs @ first.reshape(width, -1).T + first_biases, approximate=False)
    more = jax.nn.gelu(hidden @ second.reshape(width, -1).T + second_biases, approximate=False)
    return (hidden + more) @ last + bias


def ensemble(given: Arrays) -> Arrays:
    """`scan` over steps, `vmap` over a block of networks that fits the cache, a device a core."""
    import jax
    import jax.numpy as jnp

    devices, block = int(given["devices"]), int(given["block"])
    jax.config.update("jax_num_cpu_devices", devices)
    inputs, targets = jnp.asarray(given["inputs"]), jnp.asarray(given["targets"])
    rate, momentum, l2 = given["rates"].tolist()

    def loss(network: Any, rows: Any) -> Any:
        batch, labels = (x.at[rows].get(mode="promise_in_bounds") for x in (inputs, targets))
        score = scores(network, batch)
        return (jax.nn.softplus(score) - labels * score).mean()

    def step(state: Any, rows: Any) -> tuple[Any, None]:
        network, velocity = state
        gradient = jax.grad(loss)(network, rows)
        velocity = jax.tree.map(
            lambda v, g, w: momentum * v + g + l2 * w, velocity, gradient, network
        )
        return (jax.tree.map(lambda w, v: w - rate * v, network, velocity), velocity), None

    def train(member: Any) -> Any:
        network = layers(member[0], inputs.shape[1])
        (network, _), _ = jax.lax.scan(
            step, (network, jax.tree.map(jnp.zeros_like, network)), member[1]
        )
        return jnp.concatenate([part.ravel() for part in network])

    def train_all(members: Any) -> Any:
        return jax.lax.map(train, members, batch_size=block if block > 1 else None)

    count = len(given["parameters"])
    shares = np.resize(np.arange(count), (devices, -(-count // devices)))
    members = given["parameters"][shares], given["batches"][shares].astype(np.uint32)
    trained, seconds = timed(jax.pmap(train_all), members, repeats=2)
    return {"parameters": np.concatenate(np.asarray(trained))[:count], "seconds": seconds}


def posterior(given: Arrays) -> Arrays:
    """BlackJAX's chains on one core, with the prior's variance as their inverse mass."""
    import blackjax
    import jax
    import jax.numpy as jnp

    points, scale, variance = (jnp.asarray(given[name]) for name in ("points", "scale", "variance"))
    softness, step = float(given["softness"]), float(given["step"])
    method, n_steps = str(given["method"]), int(given["n_steps"])

    def log_density(flat: Any) -> Any:
        if str(given["kind"]) == "module":
            missed = jnp.minimum(skipping_scores(flat, points) * scale, 0)
        else:
            missed = jnp.minimum(scores(layers(flat, points.shape[1]), points) * scale, 0)
        return -((flat**2 / variance).sum() + (missed**2).sum() / softness**2) / 2

    if method == "ghmc":  # single steps, with a momentum that fades over `n_steps`
        sampler = blackjax.ghmc(log_density, step, variance**0.5, 2 / n_steps, 1 / n_steps)
    else:
        sampler = blackjax.hmc(log_density, step, variance, n_steps)

    def chain(start: Any) -> Any:
        def move(state: Any, key: Any) -> Any:
            state, info = sampler.step(key, state)
            return state, info.acceptance_rate

        def advance(state: Any, keys: Any) -> Any:
            state, acceptance = jax.lax.scan(move, state, keys)
            return state, (state.position, acceptance)

        keys = jax.random.split(start[1], (int(given["length"]), int(given["thinning"])))
        first = sampler.init(*start) if method == "ghmc" else sampler.init(start[0])
        return jax.lax.scan(advance, first, keys)[1]

    block = int(given["block"])
    run = jax.jit(
        lambda starts: jax.lax.map(chain, starts, batch_size=block if block > 1 else None)
    )
    keys = jax.random.split(jax.random.key(0), len(given["starts"]))
    (states, acceptance), seconds = timed(run, (given["starts"], keys))
    return {
        "states": states,
        "acceptance": acceptance.mean(),
        "log_density": jax.vmap(log_density)(given["trials"]),
        "seconds": seconds,
    }


if __name__ == "__main__":
    job, path = sys.argv[1:]
    if job == "posterior" and sys.platform == "linux":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # XLA takes a thread for each
    with np.load(path) as stored:
        arrays = dict(stored)
    try:
        np.savez(path, **{"ensemble": ensemble, "posterior": posterior}[job](arrays))
    except ModuleNotFoundError as error:
        np.savez(path, missing=error.name)
