"""What runs keep on disk: a run folder's files and state, its record, and older formats."""
