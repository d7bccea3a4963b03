"""Training's inner loops, written as plain Python and compiled to machine code.

Each does what a torch function in `learning/` does, and tests compare the two. `binding.py` calls them.
"""
