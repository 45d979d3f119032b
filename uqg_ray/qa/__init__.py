"""The reader: an extractive QA model, its inputs and its scores."""
