"""A small neural network that scores alternatives, trained as a conditional logit by Adam."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

#: The widths of the hidden layers.
HIDDEN = (64, 32)
#: The choices in a step; the most passes over the data, and the most steps.
BATCH, EPOCHS, STEPS = 96, 6, 3000
LEARNING_RATE, WEIGHT_DECAY = 0.006, 0.3
#: Inputs are scored this many at a time, so that the layers stay in the processor's cache.
_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Rectified linear layers and one output. Each layer has a matrix of weights and a vector of biases."""

    layers: list[tuple[np.ndarray, np.ndarray]]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """The score of each row of inputs."""
        blocks = (
            inputs[first : first + _BLOCK].astype(np.float32) for first in range(0, len(inputs), _BLOCK)
        )
        return np.concatenate([self._activations(block)[-1][:, 0] for block in blocks])

    def _activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        activations = [inputs]
        for weights, biases in self.layers:
            layer = activations[-1] @ weights
            layer += biases
            activations.append(layer if len(biases) == 1 else np.maximum(layer, 0, out=layer))
        return activations

    def gradient(
        self, inputs: np.ndarray, offset: np.ndarray, starts: np.ndarray, chosen: np.ndarray
    ) -> list[np.ndarray]:
        """The gradient of the mean negative log-likelihood, for each layer's weights and biases in turn."""
        activations, sizes = self._activations(inputs), np.diff(starts, append=len(inputs))
        scores = activations.pop()[:, 0] + offset
        rates = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
        residuals = rates / np.repeat(np.add.reduceat(rates, starts), sizes)
        residuals[chosen] -= 1
        # Products of tiny residuals would be subnormal numbers, which processors handle very slowly.
        residuals[np.abs(residuals) < 1e-9] = 0
        error, gradients = residuals[:, None] / len(starts), []  # type: ignore[var-annotated]
        for (weights, _), below in zip(self.layers[::-1], activations[::-1], strict=True):
            gradients = [below.T @ error, np.ones(len(error), error.dtype) @ error, *gradients]
            if below is not inputs:
                error = error * weights.T if error.shape[1] == 1 else error @ weights.T
                error *= below > 0
        return gradients

    @classmethod
    def train(
        cls,
        inputs: np.ndarray,
        offset: np.ndarray,
        bounds: np.ndarray,
        chosen: np.ndarray,
        frequency: np.ndarray,
        rng: np.random.Generator,
    ) -> Perceptron:
        """Learn what to add to `offset`, by AdamW (Loshchilov and Hutter 2019) with a rate that falls to 0.

        Args:
            inputs: A row of single-precision numbers for each alternative. They are standardised in place.
            offset: Each alternative's score so far.
            bounds: Choice `k` is among the alternatives from `bounds[k]` up to `bounds[k + 1]`.
            chosen: The alternative that each choice took.
            frequency: How often each choice is trained on, relative to the others.
            rng: The source of the first weights and the batches.
        """
        some = inputs[:: len(inputs) // 100_000 + 1]
        centre, spread = some.mean(axis=0), some.std(axis=0)
        scale = np.where(spread > 1e-6, 1 / np.maximum(spread, 0.1), 0).astype(np.float32)
        inputs -= centre
        inputs *= scale
        network = cls(
            [
                (rng.standard_normal((n, m), np.float32) * ((m > 1) / n**0.5), np.zeros(m, np.float32))
                for n, m in pairwise((inputs.shape[1], *HIDDEN, 1))
            ]
        )
        parameters = [array for layer in network.layers for array in layer]
        means, squares = ([np.zeros_like(array) for array in parameters] for _ in range(2))
        cumulative = np.cumsum(frequency / frequency.mean())
        passes = (rng.permutation(len(chosen)) + rng.random() for _ in range(EPOCHS))
        order = np.searchsorted(cumulative[:-1], np.concatenate(list(passes)))
        steps, offset = min(len(order) // BATCH, STEPS), offset.astype(np.float32)
        for step, batch in enumerate(order[: steps * BATCH].reshape(steps, BATCH), 1):
            sizes = bounds[batch + 1] - bounds[batch]
            starts = np.cumsum(sizes) - sizes
            rows = np.repeat(bounds[batch] - starts, sizes) + np.arange(sizes.sum())
            found = network.gradient(
                inputs.take(rows, 0), offset[rows], starts, chosen[batch] - bounds[batch] + starts
            )
            rate = LEARNING_RATE * min(step / 50, 1) * (1 - step / steps)
            for array, gradient, mean, square in zip(parameters, found, means, squares, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                array -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-6) + WEIGHT_DECAY * array)
        weights, biases = network.layers[0]
        weights *= scale[:, None]
        biases -= centre @ weights
        return network
