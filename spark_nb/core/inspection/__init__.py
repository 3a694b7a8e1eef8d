"""What a model learned, and why a row got its class."""
