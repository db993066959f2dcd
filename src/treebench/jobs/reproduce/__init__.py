"""`treebench reproduce`: which runs a table needs, and running those that are missing."""
