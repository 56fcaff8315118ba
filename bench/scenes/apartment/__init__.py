"""A furnished apartment from a random generator. Lengths are metres and z is up."""
