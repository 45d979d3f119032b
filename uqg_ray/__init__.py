"""Turn unlabelled text into question-answer pairs and a trained QA model."""
