"""Write a fully lowered program as WGSL."""
