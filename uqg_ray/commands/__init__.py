"""What `uqg` and the package's functions do, one file each. Each imports only what it needs."""
