"""Write shaders from Python with `Builder`, and call them with `Kernel`."""
