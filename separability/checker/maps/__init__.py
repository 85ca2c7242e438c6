"""The checker's own feature maps, one for each kind in `evidence/maps.py`."""
