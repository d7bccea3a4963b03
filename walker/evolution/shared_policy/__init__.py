"""The search in which all candidates share one policy, which is told its body."""
