"""Graphs that grow one vertex or one tie at a time (chapter 4)."""

MODELS: dict[str, str] = {
    "preferential-attachment": "attachment:PreferentialAttachment",
    "random-walk": "random_walk:RandomWalk",
}
