"""The checker's own feature maps."""
