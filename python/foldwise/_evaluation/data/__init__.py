"""The rows, splits, groups and metadata that a model is given."""
