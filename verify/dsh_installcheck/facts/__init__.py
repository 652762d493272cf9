"""What several topics read from the record of an attempt."""
