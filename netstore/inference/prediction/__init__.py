"""Who comes next: one query, many, or a backtest."""
