"""Whether rows fit the ideal model, on which the exact guarantees rest."""
