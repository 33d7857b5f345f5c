"""The study of what a benchmark's scores say about reward models. `make study` runs it."""
