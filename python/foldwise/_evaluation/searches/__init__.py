"""`GridSearchCV` and `RandomizedSearchCV` on the evaluation loop. They import scikit-learn."""
