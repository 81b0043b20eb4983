"""torch.compile on tensors without memory, which needs no GPU."""

import sys
import threading
from itertools import count

import gemmsteps
import pytest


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


@pytest.mark.parametrize("is_parameter", [False, True])
def test_gemm_is_one_operator_while_modules_are_imported(is_parameter, imports_in_another_thread):
    torch = pytest.importorskip("torch", minversion="2.4")
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    torch.compiler.reset()
    a, b = torch.empty(4, 16, device="meta"), torch.empty(16, 8, device="meta")
    if is_parameter:
        a = torch.nn.Parameter(a)
    assert torch.compile(gemmsteps.gemm, fullgraph=True, backend=backend)(a, b).shape == (4, 8)
    (graph,) = graphs
    assert [str(node.target) for node in graph.graph.nodes if node.op == "call_function"] == ["gemmsteps.gemm"]
