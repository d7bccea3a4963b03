"""The HTML report, and plots."""
