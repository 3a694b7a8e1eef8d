"""Where the commands read rows from, and write them to."""
