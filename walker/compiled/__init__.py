"""Training's inner loops as machine code. Torch does the same in agent/ and algorithms/, and tests compare the two."""
