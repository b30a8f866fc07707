"""Sessions described in TOML: checking, building, running and resuming them."""
