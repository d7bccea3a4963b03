"""Ways of showing and sharing a run: the HTML report, video and ONNX."""
