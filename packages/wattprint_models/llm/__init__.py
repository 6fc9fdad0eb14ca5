"""The energy of serving or training a language model, from its sizes and a GPU's data sheet."""
