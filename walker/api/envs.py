"""The fast simulator for other libraries' trainers."""
