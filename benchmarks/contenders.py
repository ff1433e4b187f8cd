"""Each library training a workload, written as an expert in that library would.

A contender takes a workload and a thread count, and returns the call to time, or None if the
library cannot express the workload.
"""

from collections.abc import Callable

import numpy as np
from workloads import Parameters, Workload

Run = Callable[[], Parameters]


def network_for(w: Workload):
    from moonlet import Dense, Network

    last = "softmax" if w.softmax else "sigmoid" if w.classic else "identity"
    activations = [w.activation] * (len(w.widths) - 2) + [last]
    layers = [
        Dense(n, a, bias=not w.classic) for n, a in zip(w.widths[1:], activations, strict=True)
    ]
    network = Network(w.widths[0], layers, random_state=0)
    for layer, weights in zip(network.layers, w.start, strict=True):
        layer.weights = weights
    return network


def moonlet(w: Workload, threads: int) -> Run:
    """The public calls, from building the network to the end of `fit`, checks included."""
    from moonlet import SGD, Adam

    loss = "softmax_cross_entropy" if w.softmax else "squared_error"

    def run() -> Parameters:
        network, optimizer = network_for(w), (SGD if w.classic else Adam)(w.rate)
        network.fit(*w.data, loss=loss, optimizer=optimizer, epochs=w.epochs, batch_size=w.batch)
        return [(layer.weights, 0 if w.classic else layer.bias) for layer in network.layers]

    return run


def numpy(w: Workload, threads: int) -> Run | None:
    """The tutorials' loop."""
    x, y = w.data

    def run() -> Parameters:
        first, second = (weights.copy() for weights in w.start)
        for _ in range(w.epochs):
            hidden = 1 / (1 + np.exp(-(x @ first)))
            out = 1 / (1 + np.exp(-(hidden @ second)))
            delta = (out - y) * out * (1 - out) * (w.rate / w.rows)
            first -= x.T @ (delta @ second.T * hidden * (1 - hidden))
            second -= hidden.T @ delta
        return [(first, 0), (second, 0)]

    return run if w.classic else None


def sklearn(w: Workload, threads: int) -> Run | None:
    """It draws its own starting weights."""
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    def run() -> Parameters:
        model = (MLPClassifier if w.softmax else MLPRegressor)(
            hidden_layer_sizes=w.widths[1:-1],
            activation=w.activation,
            batch_size=w.batch,
            alpha=0,
            max_iter=w.epochs,
            n_iter_no_change=w.epochs,
            shuffle=w.batch < w.rows,
            random_state=0,
        ).fit(w.data[0], w.data[1].squeeze())
        return list(zip(model.coefs_, model.intercepts_, strict=True))

    return None if w.classic else run


def torch(w: Workload, threads: int, compiled: bool = False) -> Run:
    """Fused optimisers and no DataLoader."""
    import torch
    from torch.nn import functional

    torch.set_num_threads(threads)
    x, y = torch.tensor(w.data[0]), torch.tensor(w.data[1], dtype=torch.long if w.softmax else None)
    activation = getattr(torch, w.activation)

    def loss(weights, biases, h, targets):
        for depth, (weight, bias) in enumerate(zip(weights, biases, strict=True), 1):
            h = functional.linear(h, weight, bias)
            if w.classic or depth < len(weights):
                h = activation(h)
        if w.softmax:
            return functional.cross_entropy(h, targets)
        return functional.mse_loss(h, targets) * (w.widths[-1] / 2)

    loss = torch.compile(loss, dynamic=False) if compiled else loss

    def run() -> Parameters:
        weights = [torch.tensor(start.T.copy(), requires_grad=True) for start in w.start]
        biases = [None if w.classic else torch.zeros(n, requires_grad=True) for n in w.widths[1:]]
        kind = torch.optim.SGD if w.classic else torch.optim.Adam
        optimizer = kind(weights if w.classic else weights + biases, w.rate, fused=True)
        for _ in range(w.epochs):
            order = torch.randperm(w.rows) if w.batch < w.rows else slice(None)
            for rows, targets in zip(x[order].split(w.batch), y[order].split(w.batch), strict=True):
                optimizer.zero_grad()
                loss(weights, biases, rows, targets).backward()
                optimizer.step()
        pairs = zip(weights, biases, strict=True)
        return [(a.data.numpy().T, 0 if b is None else b.data.numpy()) for a, b in pairs]

    return run


def torch_compile(w: Workload, threads: int) -> Run:
    return torch(w, threads, compiled=True)


def jax(w: Workload, threads: int) -> Run:
    """A whole epoch inside one `jit`; with a full batch, all epochs."""
    import jax
    import jax.numpy as jnp
    import optax

    optimizer = optax.sgd(w.rate) if w.classic else optax.adam(w.rate)
    x, y = map(jnp.array, w.data)
    activation = getattr(jax.nn, w.activation)

    def loss(parameters, h, targets):
        for depth, (weights, bias) in enumerate(parameters, 1):
            h = h @ weights if w.classic else h @ weights + bias
            if w.classic or depth < len(parameters):
                h = activation(h)
        if w.softmax:
            return optax.softmax_cross_entropy_with_integer_labels(h, targets).mean()
        return jnp.mean((h - targets) ** 2) * (w.widths[-1] / 2)

    def step(state, rows, targets):
        updates, moments = optimizer.update(jax.grad(loss)(state[0], rows, targets), state[1])
        return optax.apply_updates(state[0], updates), moments

    @jax.jit
    def epoch(state, x, y, order):
        batches = order.reshape(-1, w.batch)
        return jax.lax.scan(lambda s, i: (step(s, x[i], y[i]), None), state, batches)[0]

    @jax.jit
    def all_epochs(state, x, y):
        return jax.lax.fori_loop(0, w.epochs, lambda _, s: step(s, x, y), state)

    def run() -> Parameters:
        parameters = [(jnp.array(start), jnp.zeros(start.shape[1])) for start in w.start]
        state, random = (parameters, optimizer.init(parameters)), np.random.default_rng(0)
        if w.batch == w.rows:
            state = all_epochs(state, x, y)
        else:
            for _ in range(w.epochs):
                state = epoch(state, x, y, random.permutation(w.rows))
        return jax.block_until_ready(state[0])

    return run


CONTENDERS = {f.__name__: f for f in (moonlet, jax, torch, torch_compile, sklearn, numpy)}
