"""May these rows be published? Attackers play the game out, and the real model says who wins."""
