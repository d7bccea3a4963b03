"""The networks, and the ways of acting with them."""
