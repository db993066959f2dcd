"""Reading other programs' trees, and pairing them with gold trees."""
