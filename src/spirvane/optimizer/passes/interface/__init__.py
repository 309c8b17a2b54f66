"""Passes over what a shader shares with the application and with other stages."""
