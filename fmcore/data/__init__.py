"""The records that the other packages exchange: schemas, observations and results."""
