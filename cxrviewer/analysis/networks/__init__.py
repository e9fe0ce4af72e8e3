"""The torch definitions, shared with the trainer. The base install never imports them."""
