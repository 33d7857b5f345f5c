"""What a build knows and decides outside its pipelines: inputs, lineage, quotas, manifest."""
