"""The model language: statements such as `X ~ Uniform(0, 1)`, into a joint distribution."""
