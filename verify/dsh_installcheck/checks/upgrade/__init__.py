"""Install the old version, upgrade to the new one, and roll back."""
