"""Grids of trials that share their stages, and the tables, plots and verdicts that come of them."""
