import numpy as np
import pytest
import torch

from icem_guard import ICEMError
from icem_guard.compute.graphs import export_graph, onnx_graph, torch_graph


class Logarithm(torch.nn.Module):
    def forward(self, values):
        return values + 1, values.log()


@pytest.mark.parametrize("value", [-1, 0])
def test_an_output_that_is_not_finite_is_an_error(tmp_path, value):
    ones = np.ones(2, dtype=np.float32)
    export_graph(Logarithm(), {"values": ones}, 1, tmp_path / "graph.onnx")
    for graph in (onnx_graph(tmp_path / "graph.onnx"), torch_graph(Logarithm(), "cpu")):
        assert graph(ones)[1].tolist() == [0, 0]
        with pytest.raises(ICEMError, match="not finite"):
            graph(np.array([1, value], dtype=np.float32))
