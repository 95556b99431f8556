"""Each suite lists its `TABLES`: functions of the data folder that print one table each."""
