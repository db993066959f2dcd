"""Scores beside unlabelled F1: labelled F1, dependencies, recall by label, induced labels."""
