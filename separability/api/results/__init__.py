"""What `verify` and `max_margin` return, with its wording and its picture."""
