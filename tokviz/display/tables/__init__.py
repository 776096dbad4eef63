"""Results as DataFrames, a module for each feature."""
