tenure_add_test(test_json test_json.c)
