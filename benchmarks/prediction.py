"""`Network.predict` beside ONNX Runtime, for one row and for 100,000."""

from statistics import geometric_mean

import numpy as np
from contenders import network_for
from timing import best_time, on_cores, print_table
from workloads import SIX, WORKLOADS, Workload

ROWS = 100_000


def onnx_runtime(w: Workload, threads: int):
    """The plain graph, which ONNX Runtime fuses itself, with every optimisation on."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants, h = [], [], "x"
    for i, weights in enumerate(w.start):
        bias = np.zeros(weights.shape[1], "f4")
        constants += [
            numpy_helper.from_array(weights, f"w{i}"),
            numpy_helper.from_array(bias, f"b{i}"),
        ]
        nodes.append(helper.make_node("Gemm", [h, f"w{i}", f"b{i}"], [h := f"z{i}"]))
        if w.classic or i < len(w.start) - 1:
            nodes.append(helper.make_node(w.activation.title(), [h], [h := f"h{i}"]))
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in ("x", h)
    )
    graph = helper.make_graph(nodes, w.name, [x], [y], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda rows: session.run(None, {"x": rows})[0]


def measure(contender: str, cores: int) -> dict[str, tuple[float, float, np.ndarray]]:
    """Seconds for one row and for many, and the first predictions."""
    results = {}
    for w in SIX:
        predict = network_for(w).predict if contender == "moonlet" else onnx_runtime(w, cores)
        X = np.random.default_rng(0).standard_normal((ROWS, w.widths[0]), "f4")
        one, _ = best_time(
            lambda predict=predict, row=X[:1]: [predict(row) for _ in range(1000)], 0.2
        )
        many, predictions = best_time(lambda predict=predict, X=X: predict(X), 0.4)
        results[w.name] = one / 1000, many, predictions[:100]
    return results


def race() -> None:
    ours = on_cores(2, measure, "moonlet", 2)
    peer = [on_cores(cores, measure, "onnxruntime", cores) for cores in (1, 2)]
    rows, leads = [], []
    for name, (one, many, predictions) in ours.items():
        np.testing.assert_allclose(predictions, peer[0][name][2], atol=1e-4)
        peer_one, peer_many = (min(run[name][i] for run in peer) for i in (0, 1))
        leads.append((peer_one / one, peer_many / many))
        shape = "-".join(map(str, WORKLOADS[name].widths))
        rows.append(
            [
                shape,
                f"{one * 1e6:.1f}",
                f"{peer_one * 1e6:.1f}",
                f"{leads[-1][0]:.2f}x",
                f"{many * 1e3:.2f}",
                f"{peer_many * 1e3:.2f}",
                f"{leads[-1][1]:.2f}x",
            ]
        )
    one, many = (f"**{geometric_mean(column):.2f}x**" for column in zip(*leads, strict=True))
    header = [
        "network",
        "one row, µs",
        "ONNX Runtime",
        "lead",
        f"{ROWS:,} rows, ms",
        "ONNX Runtime",
        "lead",
    ]
    print_table(header, [*rows, ["geometric mean", "", "", one, "", "", many]])
