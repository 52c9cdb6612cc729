"""What the suites share: processes, clients, stand-in services and made catalogs."""
