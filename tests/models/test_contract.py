"""The one suite that every model joins by being in the registry. Its abilities choose its tests."""

import dataclasses
import json
import math

import numpy as np
import pytest

from netstore import Graph, History, InputError, Interactions, Vertices
from netstore.models import MODELS, Fit, build, model_class
from netstore.networks import TieChanges

SIZE = 30


def models(ability=None):
    able = [name for name in MODELS if ability is None or model_class(name).can(ability)]
    return pytest.mark.parametrize("model", [model_class(name).example() for name in able], ids=able)


def test_no_two_models_share_a_class_name():
    assert len({place.split(":")[1] for place in MODELS.values()}) == len(MODELS)


@models()
def test_a_model_declares_itself(model):
    assert model_class(model.name) is type(model)
    assert model.unit in ("interaction", "vertex", "time") and model.value in (Interactions, Graph, History)
    assert "." in type(model).__doc__ and type(model).__dataclass_params__.frozen


@models()
def test_a_seed_gives_one_network_and_the_provenance_replays_it(model):
    network = model.simulate(SIZE, seed=1)
    record = json.loads(json.dumps(network.provenance.to_dict(), allow_nan=False))
    assert isinstance(network, model.value)
    assert (
        build(record["details"]["parameters"]).simulate(record["details"]["size"], seed=record["seed"])
        == network
    )
    assert any(model.simulate(SIZE, seed=seed) != network for seed in range(2, 8))
    assert model.simulate(SIZE).provenance.seed is not None


@models()
@pytest.mark.parametrize("size", [0, 1, 2, SIZE])
def test_the_size_counts_the_unit(model, size):
    network = model.simulate(size, seed=1)
    counted = {"interaction": network.size, "vertex": len(network.vertices), "time": size}
    assert counted[model.unit] == size


@models()
def test_mistakes_are_refused_by_name(model):
    with pytest.raises(InputError, match="size is -1"):
        model.simulate(-1)
    with pytest.raises(InputError, match="no parameter 'nonsense'"):
        model.changed(nonsense=1)
    for field in dataclasses.fields(model):
        if "domain" in field.metadata:
            with pytest.raises(InputError, match=field.name):
                model.changed(**{field.name: math.nan})


@models("log_prob")
def test_a_drawn_network_has_a_probability(model):
    assert -math.inf < model.log_prob(model.simulate(4, seed=1)) <= 1e-9


@models("arrivals")
def test_arrivals_do_not_depend_on_how_they_are_cut(model):
    whole, cut = (model.arrivals(np.random.default_rng(1)) for _ in range(2))
    block, pieces = whole.draw(300), [cut.draw(count) for count in (1, 0, 7, 292)]
    assert block.members.tolist() == np.concatenate([piece.members for piece in pieces]).tolist()
    assert (
        np.diff(block.offsets).tolist()
        == np.concatenate([np.diff(piece.offsets) for piece in pieces]).tolist()
    )
    assert block.members.max() < whole.vertex_count == cut.vertex_count


@models("evolve")
def test_tie_changes_do_not_depend_on_how_they_are_cut(model):
    def run(stops, limit):
        rng = np.random.default_rng(1)
        first = model.start(12, rng) if model.value is History else Graph(Vertices.numbered(0), [], [])
        stream, blocks = model.evolve(first, rng), []
        for stop in stops:
            while stream.now < stop:
                blocks.append(stream.advance(stop, limit))
        return [column.tolist() for column in TieChanges.joined(blocks)], stream.graph()

    assert run([8], 10**6) == run([0.5, 3, 3.25, 8], 2)


@models("score")
def test_scores_are_log_probabilities_of_the_held_out_members(model):
    network = model.simulate(SIZE, seed=1)
    scores = model.score(network, network.rows // 2)
    assert len(scores) == len(network.members) - network.offsets[network.rows // 2]
    assert np.isfinite(scores).all() and (scores <= 1e-9).all()


@models("fit")
def test_a_fit_needs_no_options_and_is_a_whole_result(model):
    network = model.simulate({"interaction": 500}.get(model.unit, SIZE), seed=1)
    fit = type(model).fit(network, seed=1)
    assert isinstance(fit, Fit) and fit.name in MODELS and fit.unit == model.unit
    record = json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    assert "log_likelihood" in record
    assert all(set(entry) >= {"estimate", "se", "low", "high"} for entry in record["parameters"].values())
    assert fit.name in str(fit) and fit._repr_html_().startswith("<p>")
    assert isinstance(fit.model.simulate(fit.size, seed=1), fit.model.value)
    if fit.model.can("tie_probability") and not isinstance(network, Interactions):
        graph = network.waves()[-1] if isinstance(network, History) else network
        chance = fit.model.tie_probability(graph, np.array([0, 1]), np.array([2, 3]))
        assert chance.shape == (2,) and ((chance >= 0) & (chance <= 1)).all()


@models("fit")
def test_a_value_of_another_kind_is_never_converted_silently(model):
    others = [Interactions.from_lists(["ab"]), Graph(Vertices.numbered(2), [0], [1])]
    for other in others:
        if not isinstance(other, (model.value, *model.also_fits)):
            with pytest.raises(InputError, match=f"needs {model.value.__name__}"):
                type(model).fit(other)
