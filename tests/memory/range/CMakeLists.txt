tenure_add_test(range_test test_range.c)
