"""Everything that touches Ray or DeepSpeed: one resumable map and one training loop."""
