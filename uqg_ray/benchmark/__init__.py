"""Our speed beside the peers', in one run. It needs only torch and transformers."""
