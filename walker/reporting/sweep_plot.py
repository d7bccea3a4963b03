"""Moved to plots.py."""

from walker.reporting.plots import write_sweep_plot as write_sweep_plot
