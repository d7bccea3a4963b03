"""A trained policy, ready to act: from a saved model, an ONNX file or the user's own function."""
