"""The loops that test labels against a sweep that they were not made from."""
