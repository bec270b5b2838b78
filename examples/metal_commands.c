/* Runs a command buffer of the program's own on a pooled buffer, between a fill and a read. It
 * sends its messages from C, and so needs only the Objective-C runtime. */
#include <stdio.h>
#include <stdlib.h>

#include "tenure/tenure.h"

void objc_msgSend(void);
void *sel_registerName(const char *name);
void *objc_autoreleasePoolPush(void);
void objc_autoreleasePoolPop(void *pool);

typedef struct range {
    uint64_t location;
    uint64_t length;
} range;

static void must(tn_status status) {
    if (status != TN_OK) {
        fprintf(stderr, "metal_commands: %s\n", tn_status_message());
        exit(1);
    }
}

/* objc_msgSend is called through a pointer of each method's own type. */
static void (*send)(void) = objc_msgSend;

static void *get(void *receiver, const char *selector) {
    return ((void *(*)(void *, void *))send)(receiver, sel_registerName(selector));
}

/* For a kernel, call tn_metal_check_launch and bind `slab` at `offset_bytes`. */
static void *encode(tn_queue *queue, tn_buffer *buffer) {
    void *command_queue = NULL;
    void *slab = NULL;
    uint64_t offset_bytes = 0;
    must(tn_metal_queue_get_native(queue, &command_queue));
    must(tn_metal_buffer_get_native(buffer, &slab, &offset_bytes));
    void *commands = get(command_queue, "commandBuffer");
    void *encoder = get(commands, "blitCommandEncoder");
    range middle = {offset_bytes + sizeof(uint32_t), 2 * sizeof(uint32_t)};
    ((void (*)(void *, void *, void *, range, uint8_t))send)(
        encoder, sel_registerName("fillBuffer:range:value:"), slab, middle, 0);
    ((void (*)(void *, void *))send)(encoder, sel_registerName("endEncoding"));
    return commands;
}

int main(void) {
    tn_device *device = NULL;
    tn_pool *pool = NULL;
    tn_queue *queue = NULL;
    tn_buffer *buffer = NULL;
    uint32_t values[4] = {7};
    must(tn_device_open("metal:0", &device));
    must(tn_pool_create(device, NULL, &pool));
    must(tn_queue_create(device, &queue));
    must(tn_buffer_create(pool, sizeof values, NULL, &buffer));
    must(tn_buffer_fill(queue, buffer, 0, sizeof values, &values[0], sizeof values[0], NULL));

    tn_point point;
    void *autorelease_pool = objc_autoreleasePoolPush(); /* For the program's own messages. */
    must(tn_buffer_prepare_use(buffer, queue));
    must(tn_metal_queue_submit(queue, encode(queue, buffer), &point));
    must(tn_buffer_record_use(buffer, point));
    objc_autoreleasePoolPop(autorelease_pool);
    must(tn_buffer_read(queue, values, buffer, 0, sizeof values));
    printf("%u %u %u %u\n", values[0], values[1], values[2], values[3]);

    tn_buffer_release(buffer);
    tn_queue_release(queue);
    tn_pool_release(pool);
    tn_device_release(device);
    return 0;
}
