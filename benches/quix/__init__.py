"""adaparl's decide stage in Quix Streams."""
