"""Plumbing that every layer uses: errors, files, locks, checked options and the console."""
