"""The only code that knows the layout of a file."""
