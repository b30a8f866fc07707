"""Real events as a session's source: growing files, folders, standard input and frames."""
