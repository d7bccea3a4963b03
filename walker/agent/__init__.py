"""The networks, and the arithmetic that both learners share."""
