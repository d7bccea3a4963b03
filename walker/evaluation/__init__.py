"""Measuring a policy: its score on Box2D, its fitness, and the statistics that compare them."""
