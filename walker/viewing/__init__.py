"""Showing and sharing a model: in a window, on video, or as ONNX."""
