"""The Beam graphs, and the choice of runner."""
