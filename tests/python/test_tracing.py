"""torch.compile on tensors without memory, which needs no GPU."""

import sys
import threading
from itertools import count

import gemmsteps
import pytest

torch = pytest.importorskip("torch", minversion="2.4")


@pytest.fixture
def imports_in_another_thread():
    finished = threading.Event()

    def keep_importing():
        for number in count():
            sys.modules[f"imported_{number}"] = sys
            if finished.wait(1e-4):
                break

    known = set(sys.modules)
    thread = threading.Thread(target=keep_importing)
    thread.start()
    yield
    finished.set()
    thread.join()
    for name in set(sys.modules) - known:
        if name.startswith("imported_"):
            del sys.modules[name]


@pytest.mark.parametrize("wrap", [lambda tensor: tensor, torch.nn.Parameter], ids=["tensor", "parameter"])
def test_gemm_is_one_operator_while_modules_are_imported(wrap, imports_in_another_thread):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    torch.compiler.reset()
    a, b = wrap(torch.empty(4, 16, device="meta")), torch.empty(16, 8, device="meta")
    assert torch.compile(gemmsteps.gemm, fullgraph=True, backend=backend)(a, b).shape == (4, 8)
    (graph,) = graphs
    assert [str(node.target) for node in graph.graph.nodes if node.op == "call_function"] == ["gemmsteps.gemm"]
