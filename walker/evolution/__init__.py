"""The evolutionary search over bodies and settings."""
