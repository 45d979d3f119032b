"""Question rows, and the QA files that they are read from and written to."""
