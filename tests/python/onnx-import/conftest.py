import sys

from checkout import ROOT

sys.path.insert(0, str(ROOT / "python/onnx-import"))
