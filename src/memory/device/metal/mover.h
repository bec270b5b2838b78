/* The kernel for the copies and fills that a blit cannot do. It is in Metal's shading language,
 * spelt so that it is also C once `kernel`, `device`, `constant` and ATTRIBUTE are defined. */
#ifndef TN_MEMORY_DEVICE_METAL_MOVER_H
#define TN_MEMORY_DEVICE_METAL_MOVER_H

// clang-format off

/* A fill reads its pattern again and again, through the mask. */
#define TN_METAL_JOB                                                                               \
    struct tn_metal_job {                                                                          \
        unsigned int to_skip_bytes;                                                                \
        unsigned int from_skip_bytes;                                                              \
        unsigned int from_mask;                                                                    \
        unsigned int size_bytes;                                                                   \
    };

#define TN_METAL_MOVER(ATTRIBUTE)                                                                  \
    kernel void tenure_move(device unsigned char *to ATTRIBUTE(buffer(0)),                         \
                            device const unsigned char *from ATTRIBUTE(buffer(1)),                 \
                            constant struct tn_metal_job *job ATTRIBUTE(buffer(2)),                \
                            unsigned int at ATTRIBUTE(thread_position_in_grid)) {                  \
        if (at < job->size_bytes) {                                                                \
            to[job->to_skip_bytes + at] = from[job->from_skip_bytes + (at & job->from_mask)];      \
        }                                                                                          \
    }

#define TN_METAL_ATTRIBUTE(name) [[name]]
#define TN_METAL_QUOTE(...) #__VA_ARGS__
#define TN_METAL_EXPAND_AND_QUOTE(...) TN_METAL_QUOTE(__VA_ARGS__)

static const char tn_metal_mover_source[] =
    TN_METAL_EXPAND_AND_QUOTE(TN_METAL_JOB TN_METAL_MOVER(TN_METAL_ATTRIBUTE));

TN_METAL_JOB

// clang-format on

#endif
