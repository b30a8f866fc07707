"""The samplers of independent pairs, and the kernels that drive them."""

import math

import numpy as np
import pytest

from netstore.core.errors import InputError
from netstore.models.graphs.kernel import Kernel
from netstore.networks.pairs import block_pairs, uniform_pairs
from netstore.numerics import ragged
from tests.laws import assert_mean


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("size", [0, 1, 2, 5, 400])
def test_certain_and_impossible_pairs(size, directed):
    rng = np.random.default_rng(1)
    full = np.ones((size, size)) - np.eye(size)
    every = ragged.pair_keys(*np.nonzero(full if directed else np.triu(full)), True)
    blocks = np.arange(size) % 3
    assert np.array_equal(uniform_pairs(size, 1.0, rng, directed), every)
    assert np.array_equal(block_pairs(blocks, np.ones((3, 3)), rng, directed), every)
    assert (
        len(uniform_pairs(size, 0.0, rng, directed)) == len(uniform_pairs(size, 1e-320, rng, directed)) == 0
    )
    assert len(block_pairs(blocks, np.zeros((3, 3)), rng, directed)) == 0


@pytest.mark.parametrize("directed", [False, True])
def test_each_cell_gets_its_binomial_share_over_many_batches(directed):
    rng = np.random.default_rng(2)
    blocks = rng.integers(3, size=1500)
    table = np.array([[0.2, 0.01, 0.6], [0.01, 0.9, 0.0], [0.6, 0.0, 0.24]])
    table[1, 0] += 0.1 * directed
    keys = block_pairs(blocks, table, rng, directed)
    assert (np.diff(keys) > 0).all()
    tied = np.zeros((1500, 1500), bool)
    tied[ragged.key_pairs(keys)] = True
    source, target = np.nonzero(~np.eye(1500, dtype=bool) if directed else ~np.tri(1500, dtype=bool))
    for a, b in np.ndindex(3, 3):
        assert_mean(tied[source, target][(blocks[source] == a) & (blocks[target] == b)], table[a, b])


def test_a_formula_a_function_and_a_scalar_function_agree():
    u = np.linspace(0, 1, 7)
    forms = [
        "exp(-abs(u - v)^2) * (u + v < 1.5)",
        lambda u, v: math.exp(-((u - v) ** 2)) if u + v < 1.5 else 0,
    ]
    assert np.allclose(*(Kernel(form)(u[:, None], u) for form in forms))
    assert Kernel("u * v").mean() == pytest.approx(1 / 4)
    assert Kernel([[1, 0], [0, 0.5]]).mean() == pytest.approx(3 / 8)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("u +", "A formula may hold"),
        ("len(u)", "A formula may hold"),
        ("u.real", "A formula may hold"),
        ("min(u)", "A formula may hold"),
        ("u + v", r"must lie in \[0, 1\]"),
        ("u", "not symmetric"),
        ([[0.1, 0.2]], "square"),
        ([[0.1, 0.2], [0.3]], "numeric"),
        (-0.1, "must lie in"),
    ],
)
def test_a_bad_kernel_is_refused_with_its_cause(value, message):
    with pytest.raises(InputError, match=message):
        Kernel(value)


def test_a_draw_past_the_limit_is_refused_at_once():
    with pytest.raises(InputError, match="past the limit"):
        uniform_pairs(10**6, 0.5, np.random.default_rng(1), False)
