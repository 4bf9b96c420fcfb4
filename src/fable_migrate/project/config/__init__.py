"""Model IDs in config files, found by each format's structure and located to the byte."""
