/* A driver that loads, but has almost none of the calls. */
__attribute__((visibility("default"))) int cuInit(unsigned flags);

int cuInit(unsigned flags) {
    return (int)flags;
}
