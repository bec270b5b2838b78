# Planning ONNX models, and running them under ONNX Runtime.

# These run Python, which cannot load a sanitized library and is the same under every sanitizer.
if(NOT TENURE_SANITIZE)
  tenure_add_pytest(onnx_import test_onnx_import.py test_onnx_control.py test_onnx_runtime.py)
  tenure_add_pytest(onnx_full FULL test_onnx_full.py)
endif()
tenure_add_pytest(onnx_command test_onnx_command.py)
