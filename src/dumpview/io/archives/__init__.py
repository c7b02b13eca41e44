"""tar and zip, read as lists of members. A member's name is only ever a label: nothing is written under it."""
