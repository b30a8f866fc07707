"""Reading tables, in three steps.

1. `delimited` and `workbooks` turn bytes into a `Table` of cells, and `layout` finds its header.
2. `schema` turns the header and the cells into a `Schema`, or raises a `Question`. All inference is there.
3. `building` and `matrices` turn a schema and the cells into a network.

`reader` runs steps 2 and 3, and tries each answer to a question before it is suggested.
"""
