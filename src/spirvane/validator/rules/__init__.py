"""One file for each family of rules. Its `register(rules)` says when each of them runs."""
