"""Small tools that work on whole modules."""
