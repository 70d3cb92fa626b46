"""The shipped models and weights, apart from either host."""
