"""What a run says of itself: the HTML report, and the cards of its models and questions."""
