"""Probes that trace one invocation, or count what all of them do."""
