"""A run as one ONNX file. Writing it needs torch, and diagnosing with it does not."""
