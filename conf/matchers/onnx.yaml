# The ONNX models at matchers.path, each with <name>.yaml beside it or with matchers.preset.
name: onnx
