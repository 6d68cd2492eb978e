"""The one gate for all that describes patients. docs/privacy.md gives its rules."""
