"""Turn a module into a very different one that must compute the same."""
