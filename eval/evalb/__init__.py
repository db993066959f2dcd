"""A replacement for EVALB (Sekine and Collins). `docs/scores.md` lists where the two differ."""
