"""`diabfw plugins`: finding, describing, checking and starting plugins."""
