"""The Model protocol, the reference models and wrappers for users' own."""
