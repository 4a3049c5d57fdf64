"""What is made from a results table: annotation, exports, Table 1, comparisons and the report."""
