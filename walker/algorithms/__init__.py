"""The learning algorithms, and the rewards, advantages and optimisers that they share."""
