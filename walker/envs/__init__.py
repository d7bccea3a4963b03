"""Gymnasium environments over the two simulators."""
