"""One module per published layout. Each has `load(inventory)`, which gives None for files that are not its own."""
