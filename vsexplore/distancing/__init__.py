"""What do these rows imply? The paper's levels, curves and searches, which end in "within kappa"."""
