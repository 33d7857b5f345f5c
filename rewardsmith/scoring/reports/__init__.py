"""The pages and plots of `eval`, `compare` and `correlate`."""
