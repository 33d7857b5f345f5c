"""IFEval's constraints."""
