"""Plants one error in a long answer, at a chosen position."""
