"""The demo's live view of Redis and MySQL. A real application does not need it."""
