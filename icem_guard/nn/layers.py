"""Layers that take NumPy arrays or torch tensors alike."""

import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

Tensor: TypeAlias = Any
Layer: TypeAlias = Mapping[str, Tensor]


def library(values: Tensor) -> ModuleType:
    return np if isinstance(values, np.ndarray | np.generic) else sys.modules["torch"]


def sigmoid(logits: Tensor) -> Tensor:
    return library(logits).exp(-library(logits).logaddexp(0 * logits, -logits))


def leaky_relu(values: Tensor) -> Tensor:
    return library(values).maximum(values, 0.01 * values)


def dense(layer: Layer, name: str, inputs: Tensor) -> Tensor:
    return inputs @ layer[f"{name}.weight"].T + layer[f"{name}.bias"]


def perceptron(layer: Layer, name: str, inputs: Tensor) -> Tensor:
    return dense(layer, f"{name}.2", leaky_relu(dense(layer, f"{name}.0", inputs)))
