"""Tables of how well the models did."""
