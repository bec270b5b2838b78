/* Values that mean the same at both ends of a connection: all but tensors, devices and handles. */
#ifndef TN_RUNTIME_OP_FUNCTION_WIRE_VALUES_H
#define TN_RUNTIME_OP_FUNCTION_WIRE_VALUES_H

#include "memory/wire/packet.h"
#include "tenure/function.h"

/* Both borrow any text, and give null for a value that is not plain. */
tn_wire_value tn_plain_value_encode(const tn_value *value);
tn_value tn_plain_value_decode(const tn_wire_value *wire);

/* The wire's description of a tensor that has a buffer, without its handle, device or offset. It
 * borrows the shape. TN_UNSUPPORTED for a layout that the wire cannot describe. */
TN_MUST_CHECK tn_status tn_tensor_encode(const tn_tensor *tensor, tn_wire_tensor *out_wire);

#endif
