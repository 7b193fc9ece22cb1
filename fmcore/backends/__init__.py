"""Four implementations of one sampler. Each is imported only when it is selected."""
