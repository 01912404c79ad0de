"""The stages that write shards: data sets, embedding, enrolment, search and consensus."""

import os

# onnxruntime's wheels upload usage events and keep a device id unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
