"""Tests against the files in fixtures/. They need no server."""
