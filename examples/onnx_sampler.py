"""Sample with ONNX Runtime alone, after `fmcore export seir -o seir.onnx`."""

import json
import sys

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1], providers=["CPUExecutionProvider"])
names = json.loads(session.get_modelmeta().custom_metadata_map["parameters"])

# [dataset, reading, column]: t, I, R. NaN is a missing value, or pads a shorter dataset.
readings = np.float32([[[1.5, 5, 2], [2.5, 14, np.nan]], [[2.0, 30, 25], [np.nan] * 3]])
noise = np.random.default_rng(0).standard_normal((2, 1000, len(names)), np.float32)
(draws,) = session.run(["draws"], {"readings": readings, "noise": noise})
print(json.dumps(dict(zip(names, draws.mean(1).T.tolist(), strict=True))))
