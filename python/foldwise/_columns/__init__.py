"""The typed columns and tables that every container is read into."""
