"""What do these rows imply? The paper's levels, curves and searches, held to kappa."""
