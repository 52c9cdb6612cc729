"""The Python programs that Cartwright is measured beside."""
