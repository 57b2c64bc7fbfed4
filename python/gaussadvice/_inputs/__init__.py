"""The door: what users pass is checked, labelled and laid out here, once."""
