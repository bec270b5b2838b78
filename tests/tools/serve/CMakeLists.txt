# Every socket here is on loopback.

set_target_properties(remote_tensor PROPERTIES EXCLUDE_FROM_ALL OFF)
tenure_add_pytest(remote_serve test_serve.py test_bad_clients.py test_users.py)
tenure_add_pytest(remote_conformance test_remote_conformance.py -k conformance_on_host)
tenure_add_pytest(remote_conformance_more FULL test_remote_conformance.py
                  -k "not conformance_on_host")
tenure_add_pytest(remote_tvm FULL test_tvm.py)
