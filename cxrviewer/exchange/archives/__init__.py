"""Studies from a PACS, and results back to it. Nothing here connects or listens until it is called."""
