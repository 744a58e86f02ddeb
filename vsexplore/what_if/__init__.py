"""What would change the answer: the same game at other radii, with checks, or with fewer rows."""
