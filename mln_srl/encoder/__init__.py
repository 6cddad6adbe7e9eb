"""The neural encoder at run time: subwords, ONNX sessions and decoding."""
