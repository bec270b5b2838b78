/* Stands in for a loader that lacks most of OpenCL 1.2. */
#include "tenure/export.h"

TN_API int clGetPlatformIDs(void);

int clGetPlatformIDs(void) {
    return 0;
}
