/* Looking into blocks that the program may free, protect or write at any moment.
 *
 * The bytes pass through a file in memory, since the kernel's copy fails where ours would fault.
 * process_vm_readv would do that too, but makes a private copy of pages shared since a fork. */
#ifndef TN_MEMORY_HEAP_SHARE_STORE_CONTENT_H
#define TN_MEMORY_HEAP_SHARE_STORE_CONTENT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct tn_viewer {
    int file;
    const uint8_t *window;
} tn_viewer;

bool tn_viewer_open(tn_viewer *out_viewer);
void tn_viewer_close(const tn_viewer *viewer);

/* Hashes of a few samples, and of every small page but the first, where many objects keep addresses
 * that differ between processes. Zero if the bytes cannot be read, and also if the samples are all
 * zeros. Sizes are whole small pages. */
uint64_t tn_content_sample(const tn_viewer *viewer, uint64_t address, uint64_t size_bytes);
uint64_t tn_content_hash(const tn_viewer *viewer, uint64_t address, uint64_t size_bytes);

/* The bytes in memory that belong to no file and to no other process. */
uint64_t tn_content_count_private(uint64_t address, uint64_t size_bytes);

#endif
