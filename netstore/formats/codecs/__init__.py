"""One module for each outside format. A reader takes a `File` and the `Options`, and gives a network."""
