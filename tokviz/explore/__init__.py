"""Questions about tokenizations."""
