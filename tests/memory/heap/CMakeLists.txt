tenure_add_test(pool_heap_test test_heap.c)
