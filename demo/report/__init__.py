"""A benchmark, told to people: its table and findings, a page of charts, and a CSV file."""
