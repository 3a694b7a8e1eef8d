"""The map side of training: labelled rows to sufficient statistics."""
