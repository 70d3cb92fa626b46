"""The Ultralytics adapter. `hooks/` changes the host, and the other modules are what those hooks call."""
