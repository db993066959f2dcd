"""Figures as files: trees, and the formats that they and the plots are saved in."""
