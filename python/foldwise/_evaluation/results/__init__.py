"""What an `Evaluation` stores, computes and shows. Nothing here imports scikit-learn."""
