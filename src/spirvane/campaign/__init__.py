"""Hunt for compiler bugs: make variants of shaders, run them on targets, and shrink and group what fails."""
