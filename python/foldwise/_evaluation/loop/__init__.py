"""The evaluation loop, which fits each candidate on each split."""
