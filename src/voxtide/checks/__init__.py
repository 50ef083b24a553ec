"""What is wrong with a log, decided by evidence."""
