"""Helpers, stand-ins and made-up data that several test files share."""
