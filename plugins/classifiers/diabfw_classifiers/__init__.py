"""Classifiers. Their fitted state is arrays or a library's own stable format."""
