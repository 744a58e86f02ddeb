"""One draw of a version space, as a model on original units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from vsexplore.adapters.pytorch import dense_network
from vsexplore.api.version_space.inputs import RowReader
from vsexplore.core import Draws, ModelClass
from vsexplore.data.encoding import Numeric
from vsexplore.models.modules import ModuleClass


def model_of(draws: Draws, place: int, reader: RowReader, model_class: ModelClass) -> Any:
    """A torch module where the sampler has one, or has the weights of a linear model."""
    if draws.weights is not None:
        weights = torch.tensor(draws.weights[:, place])
        network = dense_network([len(weights) - 1, 1]).double()
        network.load_state_dict({"0.weight": weights[None, :-1], "0.bias": weights[-1:]})
        return DrawnModule(network, _Inputs(reader, None, stretched=False))
    if draws.module is not None:
        own = model_class if isinstance(model_class, ModuleClass) else None
        return DrawnModule(draws.module(place), _Inputs(reader, own, stretched=True))
    return DrawnModel(draws, place, reader)


@dataclass(frozen=True, eq=False, repr=False)
class DrawnModel:
    draws: Draws
    place: int
    reader: RowReader

    def margin(self, X: Any) -> np.ndarray:
        """A score for each row: 0 and above is favourable."""
        return self.draws.scored(self.reader.points(X, "X"))[:, self.place]

    __call__ = margin


@dataclass(frozen=True, eq=False)
class _Inputs:
    """From rows in original units to what a drawn network takes."""

    reader: RowReader
    module_class: ModuleClass | None
    stretched: bool

    def __call__(self, rows: Any) -> Tensor:
        points = self.reader.points(rows, "X")
        points = points * self.reader.encoding.stretch if self.stretched else points
        return torch.tensor(self.module_class.inputs(points) if self.module_class else points)

    def as_layer(self) -> nn.Module | None:
        """The same as a linear layer, unless some column has categories or codes."""
        features = self.reader.encoding.features
        if not all(f.width == 0 or (isinstance(f, Numeric) and not f.codes) for f in features):
            return None
        origin = np.array([getattr(feature, "offset", 0.0) for feature in features])
        units = np.array([feature.unit for feature in features])
        probes = np.vstack([origin, origin + np.diag(units)])
        reader = replace(self.reader, table=self._as_doubles(), shape=None)
        inputs = _Inputs(reader, self.module_class, self.stretched)(probes)
        weight = (inputs[1:] - inputs[0]).T / torch.tensor(units)
        layer = dense_network([len(origin), inputs.shape[1]]).double()
        bias = inputs[0] - weight @ torch.tensor(origin)
        layer.load_state_dict({"0.weight": weight, "0.bias": bias})
        return layer.requires_grad_(False)

    def _as_doubles(self) -> pd.DataFrame:
        """Rows are rounded to the table's own types, which would blur the probes."""
        table = self.reader.table.iloc[:1]
        return table.astype(dict.fromkeys(table.select_dtypes("number"), np.float64))


class DrawnModule(nn.Module):
    """Gives a score for each row, in original units: 0 and above is favourable.

    It takes a tensor, through which gradients pass, or any table. Where the table has categories,
    gaps or codes, no gradient reaches the rows.
    """

    def __init__(self, network: nn.Module, inputs: _Inputs) -> None:
        super().__init__()
        self.scaling, self.network, self._inputs = inputs.as_layer(), network, inputs

    def forward(self, rows: Any) -> Tensor:
        reader = self._inputs.reader
        is_whole = torch.is_tensor(rows) and rows.shape[1:] == (
            reader.shape or reader.table.shape[1:]
        )
        if self.scaling is not None and is_whole:
            inputs = self.scaling(rows.flatten(1).to(next(self.scaling.parameters())))
        else:
            inputs = self._inputs(rows)
        return self.network(inputs.to(next(self.network.parameters()))).reshape(len(inputs))

    @torch.no_grad()
    def margin(self, X: Any) -> np.ndarray:
        return self(X).double().numpy(force=True)
