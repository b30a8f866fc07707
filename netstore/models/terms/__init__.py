"""The formula language of every model that takes `terms`.

`formula` parses any formula and knows no term. The other modules define the statistics of a graph.
"""
