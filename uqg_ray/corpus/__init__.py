"""Documents, the contexts cut from them, and the answers found in those."""
