"""Level formats that have both a reader and a writer."""
