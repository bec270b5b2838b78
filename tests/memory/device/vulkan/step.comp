// One step of a chain whose result tells whether every step ran, and in order.
#version 450

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer From { uint from[]; };
layout(binding = 1) writeonly buffer To { uint to[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < to.length()) {
        to[i] = from[i] * 3 + 1;
    }
}
