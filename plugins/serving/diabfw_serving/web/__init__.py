"""The web form and its JSON API."""
