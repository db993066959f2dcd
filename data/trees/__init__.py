"""Trees: the class, reading and transforming them, their punctuation and their heads."""
