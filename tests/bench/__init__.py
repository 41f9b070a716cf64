"""Measures walkit beside PostgreSQL 18. Run it with ./dev bench."""
