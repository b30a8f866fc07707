"""What makes a write all or nothing: the header that publishes it, and the claim that guards it."""
