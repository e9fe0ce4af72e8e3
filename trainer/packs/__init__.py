"""Making model packs."""
