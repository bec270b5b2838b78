/* Shared copies: sealed files in memory, which nobody can change or shorten.
 *
 * Each process that uses a copy keeps a descriptor of it, through which later ones open it in
 * /proc. The kernel frees the copy with the last descriptor and mapping, however they end. The
 * descriptors have high numbers, and are checked before each use, since a program may close them.
 */
#ifndef TN_MEMORY_HEAP_SHARE_STORE_COPIES_H
#define TN_MEMORY_HEAP_SHARE_STORE_COPIES_H

#include "base/arithmetic.h"
#include "memory/heap/share/store/board.h"

#define TN_COPY_NAME "tenure-share"
/* How the name of a copy's mapping begins. */
#define TN_COPY_PATH "/memfd:" TN_COPY_NAME " "

/* With the holes between its pieces. */
#define TN_LONGEST_COPY_BYTES TN_GIB

enum {
    TN_MOST_COPIES = 2048
};

typedef struct tn_copy {
    uint64_t inode; /* Zero in an unused entry. */
    uint64_t filled_bytes;
    uint64_t used_bytes; /* By this process. */
    int file;            /* -1 if the program has closed it. */
} tn_copy;

typedef struct tn_copies {
    uint32_t count; /* Entries ever used. */
    tn_copy items[TN_MOST_COPIES];
} tn_copies;

/* An empty file in memory that can be sealed, or -1. */
int tn_copy_create_file(const char *name);

/* Fails, and does not fault, if the program has freed or protected the bytes. */
bool tn_copy_write(int file, uint64_t offset_bytes, uint64_t address, uint64_t size_bytes);

/* Seals a file and takes it over, also on failure, which gives NULL. */
tn_copy *tn_copies_adopt(tn_copies *copies, int file, uint64_t filled_bytes);

/* The copy that a notice offers, or NULL if that has gone. */
tn_copy *tn_copies_open(tn_copies *copies, const tn_notice *notice);

/* False if the program has closed its descriptor. */
bool tn_copy_is_open(tn_copy *copy);

void tn_copies_close_unused(tn_copies *copies);

#endif
