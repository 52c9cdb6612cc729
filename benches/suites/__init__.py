"""One module for each kind of measurement. Each yields the rows of the table."""
