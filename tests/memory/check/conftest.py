import resource

import pytest


@pytest.fixture(scope="session", autouse=True)
def no_core_dumps():
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
