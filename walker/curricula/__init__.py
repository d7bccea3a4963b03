"""Curricula: which bodies and ground the workers train on."""
