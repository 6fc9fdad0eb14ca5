"""What serving or training a language model will cost, on hardware that is only named."""
