"""One training: workers that learn, a tester that picks the best of them, and the final score."""
