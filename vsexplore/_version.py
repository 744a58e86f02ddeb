"""The release, which the build reads from here and each run records."""

VERSION = "0.2.0"
