"""Commands that simulate and fit models."""

from typing import Annotated, Any

import typer

from cli.commands import Params, Seed, command, given, pairs
from cli.networks import Destination, Source

app = typer.Typer()
PANEL = "Models"

ModelName = Annotated[str, typer.Argument(help="A model's name. `netstore models` lists them.")]
Terms = Annotated[str | None, typer.Option(help='Terms of an ERGM or TERGM, such as "edges + mutual".')]


@command(app, rich_help_panel=PANEL)
def fit(
    model: ModelName,
    source: Source,
    terms: Terms = None,
    blocks: Annotated[
        str | None, typer.Option(help="The number of blocks, or the vertex attribute that holds them.")
    ] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="K=V", help="A further option of this model's fit. Repeatable."),
    ] = None,
    level: Annotated[float | None, typer.Option(help="The intervals' level. 0.95 unless given.")] = None,
    ignore_scheme: Annotated[
        bool, typer.Option("--ignore-scheme", help="Fit a sample as though it were a direct draw.")
    ] = False,
    seed: Seed = None,
) -> Any:
    """Estimate a model's parameters, with intervals."""
    from netstore.models import model_class

    law = model_class(model)
    number = int(blocks) if blocks and blocks.isdecimal() else blocks
    options = pairs(option) | given(terms=terms, blocks=number, level=level, seed=seed)
    return law.fit(source.load(), ignore_scheme=ignore_scheme, **options)


@command(app, rich_help_panel=PANEL)
def simulate(
    model: ModelName,
    size: Annotated[
        float, typer.Option(help="How many units: interactions, vertices, or time for a graphex.")
    ],
    destination: Destination,
    param: Params = None,
    terms: Terms = None,
    until: Annotated[float | None, typer.Option(help="How long a dynamic model runs.")] = None,
    seed: Seed = None,
) -> Any:
    """Draw a network from a model."""
    from netstore.models import model_class

    law = model_class(model).from_parameters(pairs(param) | given(terms=terms))
    return destination.keep(law.simulate(size, seed=seed, **given(until=until)))
