"""Download a dataset with resume and checksums, and unpack it safely."""
