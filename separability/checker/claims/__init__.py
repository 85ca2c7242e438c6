"""The check of each kind of claim. Each returns what it proved, in words, or refuses the claim."""
