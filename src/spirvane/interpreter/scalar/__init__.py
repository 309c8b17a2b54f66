"""Run one invocation at a time, as Python code that is generated for the shader."""
