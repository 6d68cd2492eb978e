"""`diabfw reproduce`: what a paper claims, what its protocol gives, and what is left leak-free."""
