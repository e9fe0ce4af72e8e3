"""Model packs: the typed card, and loading and verifying."""
