"""The commands: arguments, the Spark session, table input and output, and reports."""
