tenure_add_pytest(docs test_links.py)
