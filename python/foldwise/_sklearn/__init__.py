"""Compatibility with scikit-learn, which is imported only when it is needed."""
