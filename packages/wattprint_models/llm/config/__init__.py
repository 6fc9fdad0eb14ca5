"""A language model's description, from its Hugging Face config.json or its number of parameters."""
