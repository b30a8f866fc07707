"""What was least expected in a log, given all that came before it."""
