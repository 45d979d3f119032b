"""What the map stages do to a shard. Each module imports only what its actors need, so they start quickly."""
