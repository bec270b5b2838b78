"""The contestants, and how a program is put on each."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Allocator:
    """In the environment and in both kinds of flag, {build} is the build folder."""

    name: str
    library: str
    """How the name of the file that must serve malloc starts."""
    environment: Mapping[str, str] = field(default_factory=dict)
    tenure_flags: tuple[str, ...] | None = None
    """Flags for `tenure run`, or None to start the program directly."""
    remedy: str = "check the build"
    python_flags: tuple[str, ...] = ()
    """Put before a Python program's script."""


def _preloaded(name: str, library: str, package: str, **environment: str) -> Allocator:
    environment["LD_PRELOAD"] = library
    return Allocator(name, library, environment, remedy=f"install the Debian package {package}")


TENURE = Allocator("tenure", "libtenure-preload.so", tenure_flags=())
TENURE_FIXED_KEEP = Allocator("tenure-keep-1s", TENURE.library, tenure_flags=("--keep", "1s"))
GLIBC = Allocator("glibc", "libc.so")
GLIBC_TRIM = Allocator("glibc-trim", GLIBC.library, {"BENCH_MALLOC_TRIM": "1"})
TENURE_LINKED = Allocator(TENURE.name, GLIBC.library)
"""For programs that call Tenure themselves, and so need no interposer."""
JEMALLOC = _preloaded("jemalloc", "libjemalloc.so.2", "libjemalloc2")
JEMALLOC_TUNED = _preloaded(
    "jemalloc-tuned",
    JEMALLOC.library,
    "libjemalloc2",
    MALLOC_CONF="oversize_threshold:1,background_thread:true,metadata_thp:auto,"
    "dirty_decay_ms:-1,muzzy_decay_ms:-1",
)
TCMALLOC = _preloaded("tcmalloc", "libtcmalloc_minimal.so.4", "libtcmalloc-minimal4")
MIMALLOC = Allocator(
    "mimalloc",
    "libmimalloc.so.3",
    {"LD_PRELOAD": "{build}/mimalloc/cmeel.prefix/lib/libmimalloc.so.3"},
    remedy="make bench builds it",
)
TENURE_RECORD = Allocator(
    "tenure-record", TENURE.library, tenure_flags=("--record", "{build}/bench/last.tenure")
)
TENURE_RECORD_NO_WHY = Allocator(
    "tenure-record-no-why",
    TENURE.library,
    {"TENURE_WHY": "0"},
    tenure_flags=("--record", "{build}/bench/last-no-why.tenure"),
)


def _memray(name: str, *flags: str) -> Allocator:
    run = ("-m", "memray", "run", "--quiet", "--force", "--output", f"{{build}}/bench/{name}.bin")
    return Allocator(name, GLIBC.library, python_flags=(*run, *flags))


MEMRAY = _memray("memray")
MEMRAY_NATIVE = _memray("memray-native", "--native")

PEERS = (GLIBC, JEMALLOC, JEMALLOC_TUNED, TCMALLOC, MIMALLOC)
