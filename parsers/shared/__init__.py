"""What more than one model uses. No model imports from another model's folder."""
