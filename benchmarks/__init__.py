"""Speed and memory, measured against MLlib in the same run. Start with `make bench`."""
