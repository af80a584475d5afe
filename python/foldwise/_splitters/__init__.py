"""The splitters, a module per family. Each checks its arguments and builds a scheme."""
