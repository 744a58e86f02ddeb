"""400 networks 10-32-1 on 500 credit rows. Every member takes all 1,000 steps of SGD.

scikit-learn is timed on the first 48 members and scaled to 400. `vmap` and JAX are handed our
initial weights and batches, and compile, off the clock. Quality is the final log loss of those
first members.
Peers work in child processes, which their CPU and memory figures leave out.
"""

import multiprocessing
import shutil
import time
import timeit
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from benchmarks.harness import (
    Clock,
    Comparison,
    Figures,
    cores,
    credit_rows,
    in_jax,
    reference_network,
)
from vsexplore._runtime import in_parallel
from vsexplore.data.datasets import credit_default
from vsexplore.models.reference import L2, LEARNING_RATE, MOMENTUM
from vsexplore.samplers.networks.architecture import Architecture
from vsexplore.samplers.networks.ensemble import Ensemble, batches, train, train_with_torch
from vsexplore.samplers.retrain import Retrain

MEMBERS, ROWS, BATCH_SIZE, STEPS = 400, 500, 50, 1000
SUBSET = 48
DIMS, WIDTH = 10, 32
NETWORK = Architecture((DIMS, WIDTH, 1))
FLOPS_PER_ROW = 2 * (2 * DIMS * WIDTH + 3 * WIDTH)
"""Of the matrix products, forward and backward."""

Table = tuple[Tensor, Tensor]


def labelled_rows() -> Table:
    """The reference network's decisions. The 11th feature is dropped: the 10th implies it."""
    dataset = credit_default()
    rows = np.random.default_rng(0).choice(len(dataset.X), ROWS, replace=False)
    favourable = reference_network(dataset).margin(dataset.X.iloc[rows]) >= 0
    return torch.tensor(credit_rows()[rows, :DIMS]).float(), torch.tensor(favourable).float()


def untrained(mixed: bool) -> Ensemble:
    rng = np.random.default_rng(0)
    rates, sizes = [[LEARNING_RATE, MOMENTUM, L2]] * MEMBERS, np.full(MEMBERS, BATCH_SIZE)
    if mixed:
        ranges = Retrain()
        low, high = np.transpose([ranges.learning_rate, ranges.momentum, ranges.l2])
        rates = rng.uniform(low, high, (MEMBERS, 3))
        sizes = rng.integers(*ranges.batch_size, size=MEMBERS, endpoint=True)
    return Ensemble.fresh(NETWORK, torch.tensor(rates).float(), sizes, rng)


def quality(scores: Tensor, targets: Tensor) -> Figures:
    scores = scores[:SUBSET].float()
    losses = log_loss(scores, targets.expand_as(scores), reduction="none").mean(1)
    accuracy = ((scores >= 0) == targets.bool()).float().mean()
    return {"log_loss": float(losses.median()), "accuracy": float(accuracy)}


def matmul_gflops(size: int = 2048) -> float:
    """The faster of torch's and NumPy's float32 products, on the same cores."""
    matrix = torch.randn(size, size, generator=torch.Generator().manual_seed(0))
    products = (partial(torch.mm, matrix, matrix), partial(np.dot, matrix.numpy(), matrix.numpy()))
    seconds = min(min(timeit.repeat(product, number=1, repeat=4)) for product in products)
    return 2 * size**3 / seconds / 1e9


def ours(mixed: bool, clock: Clock) -> Figures:
    inputs, targets = labelled_rows()

    def run(trainer: Callable[..., None], steps: int) -> Tensor:
        ensemble = untrained(mixed)

        def train_block(members: np.ndarray) -> Tensor:
            block = ensemble.subset(members)
            trainer(block, inputs, targets, steps, members)
            return block.parameters

        return torch.cat(in_parallel(train_block, np.array_split(np.arange(MEMBERS), cores())))

    run(train, 1)
    for _ in range(5):
        with clock:
            parameters = run(train, STEPS)
    flops = untrained(mixed).batch_sizes.sum() * STEPS * FLOPS_PER_ROW
    gflops, machine = flops / clock.figures()["seconds"] / 1e9, matmul_gflops()

    run(train_with_torch, 1)
    start = time.perf_counter()
    run(train_with_torch, STEPS)
    return {
        "torch_path_seconds": time.perf_counter() - start,
        "gflops": gflops,
        "matmul_gflops": machine,
        "share_of_matmul": gflops / machine,
        **quality(NETWORK.scores(parameters, inputs), targets),
    }


def in_processes(fit: Callable[..., Tensor], jobs: list[tuple], clock: Clock) -> Tensor:
    """Time `fit(*job, STEPS)` for every job, each in a warm process of its own."""
    context = multiprocessing.get_context("spawn")
    workers = [ProcessPoolExecutor(1, mp_context=context) for _ in jobs]

    def run(steps: int) -> Tensor:
        running = [
            worker.submit(fit, *job, steps) for worker, job in zip(workers, jobs, strict=True)
        ]
        return torch.cat([job.result() for job in running])

    try:
        run(20)
        with clock:
            return run(STEPS)
    finally:
        for worker in workers:
            worker.shutdown()


def fit_sklearn(table: Table, ensemble: Ensemble, members: np.ndarray, steps: int) -> Tensor:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    inputs, targets = (values.numpy() for values in table)
    scores = []
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        for member in members:
            learning_rate, momentum, l2 = ensemble.rates[member].tolist()
            size = int(ensemble.batch_sizes[member])
            network = MLPClassifier(
                (WIDTH,),
                solver="sgd",
                learning_rate_init=learning_rate,
                momentum=momentum,
                nesterovs_momentum=False,
                alpha=l2 * size,  # It divides its penalty by the batch size.
                batch_size=size,
                max_iter=steps // -(-ROWS // size),  # Whole epochs, rounded in its favour.
                n_iter_no_change=steps,
                random_state=member,
            ).fit(inputs, targets)
            (first, second), biases = network.coefs_, network.intercepts_
            scores.append((inputs @ first + biases[0]).clip(0) @ second[:, 0] + biases[1])
    return torch.tensor(np.array(scores))


def sklearn(mixed: bool, dtype: torch.dtype, clock: Clock) -> Figures:
    inputs, targets = labelled_rows()
    shares = np.array_split(np.arange(SUBSET), min(cores(), SUBSET))
    jobs = [((inputs.to(dtype), targets), untrained(mixed), members) for members in shares]
    scores = in_processes(fit_sklearn, jobs, clock)
    scale = -(-MEMBERS // cores()) / len(shares[0])
    return {"seconds": clock.figures()["seconds"] * scale, **quality(scores, targets)}


def one_loss(parameters: list[Tensor], inputs: Tensor, targets: Tensor) -> Tensor:
    first, first_biases, second, second_bias = parameters
    return log_loss((inputs @ first + first_biases).relu() @ second + second_bias, targets)


def vmap_step(parameters: list[Tensor], velocity: list[Tensor], table: Table, rows: Tensor) -> None:
    batch = (values.index_select(0, rows.flatten()).unflatten(0, rows.shape) for values in table)
    gradients = torch.func.vmap(torch.func.grad(one_loss))(parameters, *batch)
    for values, speed, gradient in zip(parameters, velocity, gradients, strict=True):
        speed.mul_(MOMENTUM).add_(gradient).add_(values, alpha=L2)
        values.sub_(speed, alpha=LEARNING_RATE)


@cache
def schedule(members: tuple[int, ...]) -> Tensor:
    order = np.stack([batches(member, ROWS, BATCH_SIZE, STEPS) for member in members], axis=1)
    return torch.from_numpy(order.astype(np.int64))


def fit_vmap(table: Table, members: np.ndarray, threads: int, compiled: bool, steps: int) -> Tensor:
    torch.set_num_threads(threads)
    step = torch.compile(vmap_step) if compiled else vmap_step
    flat = untrained(mixed=False).parameters[members]
    (first, first_biases), (second, second_bias) = NETWORK.layers(flat)
    views = [first, first_biases[:, 0], second[..., 0], second_bias[:, 0]]
    parameters = [view.clone() for view in views]
    velocity = [torch.zeros_like(values) for values in parameters]
    for rows in schedule(tuple(members))[:steps]:
        step(parameters, velocity, table, rows)
    trained = torch.cat([values.flatten(1) for values in parameters], dim=1)
    return NETWORK.scores(trained[:SUBSET], table[0])


def vmap(n_processes: int, compiled: bool, clock: Clock) -> Figures:
    table = labelled_rows()
    shares = np.array_split(np.arange(MEMBERS), n_processes)
    jobs = [(table, members, cores() // n_processes, compiled) for members in shares]
    return quality(in_processes(fit_vmap, jobs, clock), table[1])


def jax(block: int, devices: int, clock: Clock) -> Figures:
    inputs, targets = labelled_rows()
    found = in_jax(
        "ensemble",
        parameters=untrained(mixed=False).parameters,
        batches=schedule(tuple(range(MEMBERS))).transpose(0, 1).short(),
        inputs=inputs,
        targets=targets,
        rates=[LEARNING_RATE, MOMENTUM, L2],
        block=block,
        devices=devices,
    )
    clock.record(*found["seconds"])
    return quality(NETWORK.scores(torch.from_numpy(found["parameters"]), inputs), targets)


SAME_QUALITY = {
    "a final log loss at most 10% above the peer's": lambda ours, peer: (
        ours["log_loss"] <= 1.1 * peer["log_loss"]
    )
}


def vmap_settings(compiled: bool) -> dict[str, Callable[[Clock], Figures]]:
    return {f"processes={n}": partial(vmap, n, compiled) for n in {1, cores()}}


def sklearn_settings(mixed: bool) -> dict[str, Callable[[Clock], Figures]]:
    dtypes = {"float32": torch.float32, "float64": torch.float64}
    return {name: partial(sklearn, mixed, dtype) for name, dtype in dtypes.items()}


alike, varied = partial(ours, False), partial(ours, True)
compare = partial(Comparison, conditions=SAME_QUALITY)

jax_settings = {f"{n} networks a block": partial(jax, n, cores()) for n in (10, 50)}

COMPARISONS = [
    compare("ensemble", "jax", alike, jax_settings, target=3.3),
    compare("ensemble", "vmap", alike, vmap_settings(compiled=False), target=5),
    compare("ensemble", "sklearn", alike, sklearn_settings(mixed=False), target=75),
    compare("ensemble_mixed", "sklearn", varied, sklearn_settings(mixed=True), target=50),
]
if shutil.which("g++"):  # torch.compile needs it. The time spent compiling is not counted.
    COMPARISONS.append(
        compare("ensemble", "vmap_compiled", alike, vmap_settings(compiled=True), target=3.3)
    )
