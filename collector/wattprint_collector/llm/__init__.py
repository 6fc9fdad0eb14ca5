"""Language models: generation and training steps on random weights, in transformers."""
