tenure_add_test(test_csv test_csv.c)
tenure_add_test(test_number test_number.c)
