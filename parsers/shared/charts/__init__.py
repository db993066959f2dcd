"""Chart algorithms and decoders that several models share."""
