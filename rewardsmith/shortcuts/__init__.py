"""Ways to pick the chosen reply without judging it: measuring them, and assembling them away."""
