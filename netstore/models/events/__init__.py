"""The relational event model: who acts next and towards whom, given all that came before."""
