"""One training: workers that learn, and a tester that picks the best of their weights. Start at loop.py."""
