"""Fitting and scoring models on splits.

`foldwise` imports only `evaluate`, `out_of_fold`, `scoring`, `results` and `intervals`. They import
scikit-learn, and the other modules here, when they are called.
"""
