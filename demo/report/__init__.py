"""A benchmark or an audit, told to people: tables, plain words, pages of charts, and a CSV file."""
