"""Reading prompts, evals and completions as people have them."""
