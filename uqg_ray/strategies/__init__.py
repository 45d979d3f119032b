"""Questions that need no trained generator."""
