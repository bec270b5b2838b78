# The installed tree, and the check that holds the public interface to its baseline.

# A program that is not sanitized cannot link a library that is.
if(NOT TENURE_SANITIZE)
  tenure_add_pytest(install_c test_install_c.py)
  tenure_add_pytest(install_dependencies test_install_dependencies.py)
  tenure_add_pytest(install_help test_install_help.py)
  tenure_add_pytest(install_abi test_install_abi.py)
endif()
